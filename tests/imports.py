"""Read from the source which files of a package each file may import, in whatever way."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from itertools import product
from pathlib import Path

_IMPORTERS = ("import_module", "__import__")


def modules_of(package: Path) -> dict[str, Path]:
    modules = {}
    for path in package.rglob("*.py"):
        name = ".".join(path.relative_to(package.parent).with_suffix("").parts)
        modules[name.removesuffix(".__init__")] = path
    return modules


def nodes_in(path: Path) -> list[ast.AST]:
    """Every node of a file's syntax tree and of its stub's, which `lazy_loader` may import from."""
    files = (each for each in (path, path.with_suffix(".pyi")) if each.exists())
    return [node for each in files for node in _walked(each.read_bytes())]


@cache
def _walked(source: bytes) -> list[ast.AST]:
    return list(ast.walk(ast.parse(source)))


def import_graph(package: Path) -> dict[str, set[str]]:
    """For each module, the package's other modules that it names."""
    modules = modules_of(package)
    return {name: set(_targets(name, modules)) & modules.keys() - {name} for name in modules}


def _targets(name: str, modules: dict[str, Path]) -> Iterator[str]:
    path, nodes = modules[name], nodes_in(modules[name])
    home = name if path.stem == "__init__" else name.rpartition(".")[0]
    strings, calls = _strings(nodes), []
    yield from (each for each in strings if "." in each)
    tables = []  # These are the files from which this one imports a constant.
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), home)
            for alias in node.names:
                yield whole if (whole := f"{source}.{alias.name}") in modules else source
                if alias.name.isupper() and source in modules:
                    tables.append(modules[source])
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_IMPORTERS):
            calls.append(node.args[0])
    for argument in calls:
        fillers = strings.union(*(_strings(nodes_in(table)) for table in tables))
        if isinstance(argument, ast.Constant):
            yield resolve_name(argument.value, home)
        elif found := _spellings(argument, fillers) & modules.keys():
            yield from found
        else:
            raise ValueError(f"{path}:{argument.lineno} imports a name that no table spells.")


def _strings(nodes: list[ast.AST]) -> set[str]:
    """The literal strings, less the keys of dictionaries, which only choose an entry."""
    keys = (key for node in nodes if isinstance(node, ast.Dict) for key in node.keys if key)
    in_keys = {node for key in keys for node in ast.walk(key)}
    values = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in in_keys)
    return {each for each in values if isinstance(each, str)}


def _spellings(argument: ast.expr, fillers: set[str]) -> set[str]:
    """All that an f-string could say, if each of its variables may be any of `fillers`."""
    pieces = argument.values if isinstance(argument, ast.JoinedStr) else [argument]
    options = [[each.value] if isinstance(each, ast.Constant) else fillers for each in pieces]
    return set(map("".join, product(*options)))
