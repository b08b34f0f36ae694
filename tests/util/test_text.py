import pytest

from veille.util.text import decode

SHORT = ["café", "£5", "naïve", "§", "µs", "PASSWORD=pä55wörd", "“Zoë” paid 12 €"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", SHORT)
def test_a_short_file_opens_whole(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_tag_in_a_file_is_only_text_and_in_a_page_names_its_encoding():
    data = '<meta charset="latin1"> café'.encode()
    assert decode(data).endswith("café")
    assert decode(data, "text/html").endswith("cafÃ©")
