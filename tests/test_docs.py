import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_the_keras_pages_code_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "keras.md").read_text(), re.S)
    names = {}
    for block in blocks:
        exec(block, names)
    assert names["probabilities"].shape == (1797, 10)
    assert len(names["classifier"].tree_.leaves) == 3


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
