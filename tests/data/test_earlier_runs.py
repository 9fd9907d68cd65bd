"""A run of release 0.2 finds its own rows again, as that release read them."""

import json

import pytest

from tfcvae._data import DataOptions, schema_from_json
from tfcvae._runs.origin import Origin, reload_data

ROWS = [
    f'{i % 12 + 1:02d}.{2022 + i // 12},16MAR{35 + i},"a ""b"" , {i % 2}",{i % 3},y'
    for i in range(24)
]


@pytest.mark.parametrize("old", [True, False])
def test_a_run_reads_its_own_data_by_its_releases_rules(write, schema_of, old):
    path = write("\n".join(["month,born,note,x,y", *ROWS, "", ",,,2,"]))
    origin = Origin(str(path), str(path), DataOptions(label="y", time="month", reads_as_0_2=old))
    data = origin.load()
    saved, schema = json.loads(json.dumps([origin.to_json(data), schema_of(data).to_json()]))
    if old:
        del schema["options"]["forms"]["born"]["latest_year"]
        for options in (saved["options"], schema["options"]):
            del options["reads_as_0_2"], options["latest_year"]
    for again in (reload_data(saved, schema_from_json(schema)), reload_data(saved)):
        first = again.test.inputs.iloc[0]
        found = len(again.train), again.train.times.dtype.kind, first["born"].year, first["note"]
        assert found == ((25, "f", 2035, 'a "b", 0') if old else (24, "M", 1935, 'a "b" , 0'))
