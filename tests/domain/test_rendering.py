from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.rendering import bullet_texts, render

BULLETS = (
    Bullet("z-1", "zebra", "Keep “1.250,00 €” as typed.", helpful=3, tags=("money",)),
    Bullet("a:2", "apple", "First line\nsecond <line>"),
)


def test_sections_keep_their_order_and_text_is_not_escaped():
    assert render(Content("  About money. ", ("zebra", "drafts", "apple"), BULLETS)) == (
        "## Context Playbook\nAbout money.\n\n"
        "### zebra\n- [z-1] Keep “1.250,00 €” as typed.\n\n"
        "### drafts\n_(empty)_\n\n"
        "### apple\n- [a:2] First line\nsecond <line>"
    )


def test_without_a_description_a_blank_line_follows_the_title():
    assert render(Content("", ("zebra",), BULLETS[:1])).startswith("## Context Playbook\n\n### z")


def test_with_no_bullet_and_no_description_there_is_no_text_even_with_sections():
    assert render(Content("", ("drafts",))) == ""
    assert render(Content("Hello.")) == "## Context Playbook\nHello."


def test_a_reader_of_the_prompt_finds_each_bullet_whole():
    rendered = render(Content("About.", ("zebra", "drafts", "apple"), BULLETS))
    assert bullet_texts(rendered) == [bullet.content for bullet in BULLETS]
