import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from mcm.errors import UserError
from mcm.study.grid import cells_of
from mcm.study.params import Params
from mcm.study.validation import validate
from mcm.workspace.layout import Workspace
from mcm.workspace.params_file import read_params

PARAMS = """
study:
  name: mine
  splits: [a_paper]
  variants: [mcm, pranet]
  use_dataset_recipes: true
  settings:
    recipe: {epochs: 3}
datasets:
  a:
    recipe: {epochs: 200, batch_size: 4}
splits:
  a_paper: {protocol: paper, datasets: [a]}
variants:
  mcm:
    recipe: {lr: 1e-05, batch_size: 2}
"""


def cells(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    return cells_of(read_params(Workspace(tmp_path)))


def test_a_study_overrides_a_dataset_which_overrides_a_variant(tmp_path):
    mcm, pranet = cells(tmp_path, PARAMS)
    assert (mcm.recipe.epochs, mcm.recipe.batch_size, mcm.recipe.lr) == (3, 4, 1e-5)
    assert mcm.network.ccm, "a partial entry changes the built-in variant, and does not replace it"
    assert pranet.recipe.size == 352
    mcm, _ = cells(tmp_path, PARAMS.replace("recipes: true", "recipes: false"))
    assert mcm.recipe.batch_size == 2


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("{epochs: 3}", "{epocs: 3}", r"study\.settings\.recipe\.epocs\. Did you mean 'epochs'"),
        ("lr: 1e-05", "LR: 1e-05", r"variants\.mcm\.recipe\.LR\. Did you mean 'lr'"),
        ("{epochs: 3}", "{epocs: }", r"epocs\. Did you mean 'epochs'"),
        ("\nvariants:", "\nvarients:", "varients. Did you mean 'variants'"),
        ("lr: 1e-05", "lr: fast", r"variants\.mcm\.recipe\.lr is 'fast'.*number"),
        ("lr: 1e-05", "lr: .nan", r"recipe\.lr is nan"),
        ("{epochs: 3}", "{epochs: true}", r"epochs is True.*integer"),
        ("{epochs: 3}", "{epochs: 0}", r"epochs is 0.*1"),
        ("protocol: paper", "protocol: random", "'grouped', 'paper' or 'given'"),
        ("[mcm, pranet]", "[mcm, prnet]", "Did you mean 'pranet'"),
        ("[mcm, pranet]", "[mcm, mcm]", "lists mcm twice"),
        ("[mcm, pranet]", "[my-net]", "letters, digits and _"),
        ("datasets: [a]", "datasets: [b]", r"splits\.a_paper\.datasets names 'b'"),
        ("  name: mine", "  name: mine\n  name: other", "duplicate key"),
        ("  name: mine", "\tname: mine", "not valid YAML"),
        (PARAMS, "", "mapping"),
    ],
)
def test_a_mistake_is_named_with_its_fix(tmp_path, right, wrong, message):
    with pytest.raises(UserError, match=message):
        cells(tmp_path, PARAMS.replace(right, wrong))


def test_aliases_cannot_unfold_without_limit(tmp_path):
    levels = [f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]" for n in range(12)]
    with pytest.raises(UserError, match="values"):
        cells(tmp_path, "\n".join(["l0: &l0 x", *levels]))


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.data(), ANYTHING)
def test_any_value_at_any_key_gives_cells_or_a_clear_error(data, value):
    content = parent = YAML(typ="safe").load(PARAMS)
    key = data.draw(st.sampled_from(sorted(parent)))
    while isinstance(parent[key], dict) and data.draw(st.booleans()):
        parent = parent[key]
        key = data.draw(st.sampled_from(sorted(parent)))
    parent[key] = value
    try:
        assert cells_of(validate(Params, content, "params.yaml"))
    except UserError as error:
        assert "params.yaml" in str(error)
