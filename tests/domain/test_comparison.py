from hypothesis import given
from hypothesis import strategies as st

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.comparison import arrange, changes_between
from playbooks.formats import outline


@given(st.lists(st.none() | st.integers(-3, 3) | st.integers(-9000, 9000)))
def test_arranged_positions_always_rise(held):
    positions = arrange(held)
    assert len(positions) == len(held)
    assert positions == sorted(set(positions))


def test_moving_one_bullet_to_the_top_rewrites_only_that_one():
    bullets = tuple(Bullet(str(n), "s", str(n), position=1024 * n) for n in range(1, 100))
    moved = Content("", ("s",), (bullets[-1], *bullets[:-1]))
    (rewritten,) = changes_between(Content("", ("s",), bullets), moved).put
    assert (rewritten.id, rewritten.position) == ("99", 0)


@given(
    st.dictionaries(
        st.text("ab[]: ", min_size=1).filter(lambda key: "]" not in key[:-1]),
        st.text("x #-[]\n\r", min_size=1).filter(str.strip),
    )
)
def test_an_outline_that_is_not_edited_comes_back_as_it_went(texts):
    bullets = tuple(Bullet(f"{n}{key}", "s", text) for n, (key, text) in enumerate(texts.items()))
    content = Content("About.", ("empty", "s"), bullets)
    as_a_browser_sends_it = outline.write(content).replace("\n", "\r\n")
    assert outline.read(as_a_browser_sends_it, content, str)[0] == content
