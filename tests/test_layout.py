"""Rules of docs/architecture.md that import-linter can't state.

Each rule is also tried on a small package that breaks it.
"""

import ast
import re
from collections import Counter, defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from tests.imports import import_graph, modules_of, nodes_in

PACKAGE = Path(__file__).resolve().parents[1] / "tfcvae"
MOST_FILES = 15
_TEST_OF_A_MODALITY = re.compile(
    r"(\.kind|\.modality) (==|!=|in|not in) [(\[{]?\"(images|backbone|features|table|text)\""
)
_CLASS_OF_CARDS = re.compile(r"\b(Column|Word|Vector)Cards\b")


@pytest.fixture
def written(tmp_path):
    """Write a package called `shop` from each file's name and text."""

    def write(files):
        for name, text in {"__init__.py": "", **files}.items():
            (path := tmp_path / "shop" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / "shop"

    return write


def nodes_of(package):
    for name, path in modules_of(package).items():
        yield from ((name, node) for node in nodes_in(path))


def import_cycle(package):
    try:
        TopologicalSorter(import_graph(package)).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_no_files_import_each_other_in_a_cycle():
    assert not import_cycle(PACKAGE)


def test_the_import_graph_holds_the_names_that_load_on_first_use():
    graph = import_graph(PACKAGE)
    assert {"tfcvae._cvae.cvae", "tfcvae._data"} <= graph["tfcvae"]
    assert "tfcvae._cli.verbs.train" in graph["tfcvae._cli.main"]
    assert "tfcvae._data.load" in graph["tfcvae._data"]
    assert "tfcvae._data.sources.idx" in graph["tfcvae._data.load"]
    assert "tfcvae._model.trees.axis" in graph["tfcvae._old_names"]


@pytest.mark.parametrize(
    "way_back",
    [
        "import shop.a",
        "from . import a",
        "def later():\n    from shop.a import thing",
        "if TYPE_CHECKING:\n    from shop.a import Thing",
        "importlib.import_module('shop.a')",
        "HOMES = {'Thing': 'a'}\nimport_module(f'shop.{HOMES[name]}')",
        "ROOT = 'shop'\nimport_module(f'{ROOT}.a')",
        "load('shop.a')",
    ],
)
def test_a_cycle_is_found_however_it_closes(written, way_back):
    assert not import_cycle(written({"a.py": "import shop.b", "b.py": ""}))
    assert set(import_cycle(written({"b.py": way_back}))) == {"shop.a", "shop.b"}


def test_a_cycle_is_found_through_a_stub(written):
    files = {"__init__.pyi": "from .a import one as one", "a.py": "from shop import another"}
    assert set(import_cycle(written(files))) == {"shop", "shop.a"}


def test_an_import_that_cannot_be_followed_is_refused(written):
    with pytest.raises(ValueError, match="no table spells"):
        import_graph(written({"a.py": "import_module(f'shop.{input()}')"}))


def crowded_folders(package):
    counts = Counter(path.parent for path in package.rglob("*.py"))
    return {folder.name: count for folder, count in counts.items() if count > MOST_FILES}


def test_no_package_has_more_than_15_files(written):
    assert not crowded_folders(PACKAGE)
    assert not crowded_folders(written({f"inner/m{n}.py": "" for n in range(15)}))
    assert crowded_folders(written({"inner/__init__.py": ""})) == {"inner": 16}


def asks_which_cards(node):
    """Whether a node tests an object's class against one of the cards', or probes the cards."""
    if isinstance(node, ast.MatchClass):
        return bool(_CLASS_OF_CARDS.search(ast.unparse(node.cls)))
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name) or not node.args:
        return False
    if node.func.id in ("isinstance", "issubclass"):
        return bool(_CLASS_OF_CARDS.search(ast.unparse(node.args[1])))
    is_probe = node.func.id in ("type", "hasattr") or (node.func.id, len(node.args)) == (
        "getattr",
        3,
    )
    return is_probe and ast.unparse(node.args[0]).endswith("cards")


def questions_about_cards(package):
    return [
        f"{name}:{node.lineno}"
        for name, node in nodes_of(package)
        if not {"_model", "_scorecard"} & {*name.split(".")[1:2]} and asks_which_cards(node)
    ]


def test_only_the_model_and_its_fits_ask_which_cards_they_have():
    assert not questions_about_cards(PACKAGE)


@pytest.mark.parametrize(
    "question",
    [
        "isinstance(found, WordCards)",
        "isinstance(found, cards.ColumnCards | VectorCards)",
        "type(run.predictor.cards) is WordCards",
        "hasattr(scorecards, 'readout')",
        "getattr(self.cards, 'texts', ())",
        "match found:\n    case ColumnCards(): pass",
    ],
)
def test_a_question_about_cards_is_found(written, question):
    (found,) = questions_about_cards(written({"page.py": question, "_model/cards.py": question}))
    assert found.startswith("shop.page:")


def classes_defined_twice(package):
    homes = defaultdict(list)
    for name, node in nodes_of(package):
        if isinstance(node, ast.ClassDef):
            homes[node.name].append(name)
    return {name: sorted(modules) for name, modules in homes.items() if len(modules) > 1}


def test_no_two_classes_share_a_name(written):
    twins = written({"a.py": "class Part: pass", "b.py": "def f():\n    class Part: pass"})
    assert classes_defined_twice(twins) == {"Part": ["shop.a", "shop.b"]}
    assert not classes_defined_twice(PACKAGE)


def test_no_code_asks_which_modality_it_has():
    files = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".html")]
    assert _TEST_OF_A_MODALITY.search('if schema.kind == "images":')
    assert not [path for path in files if _TEST_OF_A_MODALITY.search(path.read_text("utf-8"))]
