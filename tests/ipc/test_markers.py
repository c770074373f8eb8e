from runner.ipc.markers import MarkerSplitter, marker


def test_markers_come_out_whole_wherever_a_read_ends():
    stream = (
        b"one\x1b[1m"
        + marker("t4g", "b1", 2, 9, False)
        + b"two\x1b]0;title\x07"
        + marker("t4g", None, 0, 10, True)
        + b"three"
    )
    for cut in range(len(stream)):
        splitter = MarkerSplitter("t4g")
        pieces = [*splitter.split(stream[:cut]), *splitter.split(stream[cut:])]
        shown = b"".join(piece if isinstance(piece, bytes) else repr(piece).encode() for piece in pieces)
        assert shown == b"one\x1b[1m['b1', 2, 9, False]two\x1b]0;title\x07[None, 0, 10, True]three"
