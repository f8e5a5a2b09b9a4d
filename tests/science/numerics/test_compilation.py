import ast

from cogfit_science.design.layout import derived_data
from cogfit_science.inference.optimise import profile, search
from cogfit_science.numerics.fingerprints import PACKAGE, kernel_folders
from tests.science.helpers import TYPICAL, fitter, simulate


def test_compiled_code_imports_only_from_the_folders_that_key_its_cache():
    compiled = 0
    for file in PACKAGE.rglob("*.py"):
        imports = {node.module for node in ast.parse(file.read_text()).body if isinstance(node, ast.ImportFrom)}
        if "cogfit_science.numerics.compiled" in imports:
            compiled += 1
            folders = kernel_folders(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
            for module in (name for name in imports if name.startswith("cogfit_science")):
                place = PACKAGE.parent / module.replace(".", "/")
                assert any(place.is_relative_to(folder) for folder in folders), f"{file} imports {module}"
    assert compiled > 20


def test_a_design_that_derives_nothing_has_the_same_type_of_data_as_the_others():
    assert derived_data(1, [0, 0], [1, 1], []).dtype == float


def test_no_spec_calls_for_a_second_compilation():
    for count in range(len(TYPICAL) + 1):
        fixed = {name: {"fixed": TYPICAL[name]} for name in list(TYPICAL)[:count]}
        fitter(starts=1 + count, **fixed)(simulate(50))
    for function in (search.search, search.describe, search.evaluate, profile.profile):
        assert len(function.signatures) == 1
