from hypothesis import strategies as st

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)

_URL_PIECES = [
    *("https://", "http://", "HTTPS://", "cursor://", "javascript:", "//", "/", "\\", "?", "#", "@", ":", ".", ".."),
    *("localhost", "127.0.0.1", "[::1]", "[", "]", "assistant.example", "xn--", "пример", "℀", "%", "%00", "%zz"),
    *("*", "80", "99999", " ", "\t", "\n", "\0", "\u202e", "callback", "a=b&c", ";", '"', "<"),
]
almost_urls = st.builds(
    lambda start, rest: start + "".join(rest),
    st.sampled_from(["", "https://", "https://assistant.example", "http://localhost"]),
    st.lists(st.sampled_from(_URL_PIECES), max_size=5),
)
