# SPDX-License-Identifier: BSD-3-Clause

"""HTTP: where messages begin and end, and what is done about those that are malformed."""

import gzip

import parsers
from parsers import BODY_BYTES, MALFORMED, MIDSTREAM, MORE, NO_MEMORY, TOO_LARGE, client, server
from samples import chunks, form, request, response, tls_flow

CHUNKED = b"Transfer-Encoding: chunked"


class Heads(parsers.Case):
    def test_buffers_of_a_request(self):
        lines = [b"Host: WWW.Example.org:8080", b"Cookie: a=1", b"Accept :  x  ", b"X: 1", b"\t2"]
        lines += [b"accept: y", b"Cookie: b=2"]
        result = self.parse(client(request(b"/A%20b?c=%41+", *lines)))
        others = b"Accept: x, y\r\nX: 1\t2\r\n"
        expected = {
            "http.method": b"GET",
            "http.uri": b"/A b?c=A+",
            "http.uri.raw": b"/A%20b?c=%41+",
            "http.protocol": b"HTTP/1.1",
            "http.host": b"www.example.org",
            "http.host.raw": b"WWW.Example.org:8080",
            "http.cookie": b"a=1, b=2",
            "http.accept": b"x, y",
            "http.header": b"Host: WWW.Example.org:8080\r\n" + others,
            "http.header.raw": b"\r\n".join(lines) + b"\r\n\r\n",
            "http.header_names": b"\r\nHost\r\nCookie\r\nAccept\r\nX\r\n\r\n",
        }
        self.assertEqual({name: result.buffer(name)[0] for name in expected}, expected)
        self.assertEqual(result.buffer("http.request_header")[2:], [b"Accept: x, y", b"X: 1\t2"])
        self.assertEqual((result.buffer("http.user_agent"), result.problems), ([], 0))

    def test_a_target_may_hold_spaces(self):
        result = self.parse(client(request(b"/a b  c")))
        self.assertEqual(result.buffer("http.uri"), [b"/a b  c"])

    def test_lines_may_end_with_a_bare_line_feed(self):
        result = self.parse(client(b"\r\nget / HTTP/1.0\nA: b\n\nPURGE /2 HTTP/1.0\n\n"))
        self.assertEqual(result.buffer("http.method"), [b"get", b"PURGE"])
        self.assertEqual((result.buffer("http.header"), result.problems), ([b"A: b\r\n"], 0))

    def test_an_unfinished_head_is_yielded_at_the_end(self):
        for text in (b"GET /x", b"GET /x\r\n", b"GET /x HTTP/1.1\r\nHost: a"):
            self.assertEqual(self.parse(client(text)).buffer("http.uri"), [b"/x"])

    def test_an_eager_request_line_comes_before_its_head(self):
        pieces = b"GET /a", b"b HTTP/1.1\r\nHo", b"st: x", b"\r\n\r\n"
        units = parsers.play([[client(piece) for piece in pieces]], eager=True, end=False)[0].units
        told = [(unit["http.uri"], unit.get("http.host"), unit["flags"]) for unit in units]
        self.assertEqual(told, [(["/ab"], None, parsers.FIRST | MORE), (["/ab"], ["x"], 0)])

    def test_a_huge_head_is_cut_and_the_next_request_is_found(self):
        for padding in ([b"X: " + b"y" * 70000], [b"X%d: y" % i for i in range(1100)]):
            result = self.parse(client(request(b"/1", *padding) + request(b"/2")), as_warp=2)
            self.assertEqual(result.buffer("http.uri"), [b"/1", b"/2"])
            self.assertEqual(result.problems, TOO_LARGE)


class Transactions(parsers.Case):
    def test_responses_answer_pipelined_requests_in_order(self):
        requests = request(b"/0") + request(b"/1", method=b"HEAD") + request(b"/2") + request(b"/3")
        responses = response(b"zero") + response(b"none")[:-4]
        responses += response(status=b"100 Continue", sized=False)
        responses += response(status=b"304 Same", sized=False)
        result = self.parse(client(requests), server(responses))
        told = [(r["url"], r.get("status"), r["length"]) for r in result.records("http")]
        self.assertEqual(told, [("/0", 200, 4), ("/1", 200, 0), ("/2", 304, 0), ("/3", None, 0)])
        self.assertEqual((result.buffer("file.data"), result.problems), ([b"zero"], 0))

    def test_requests_that_are_never_answered_do_not_pile_up(self):
        flow = [client(b"".join(request(b"/%d" % i) for i in range(1500)))]
        result = parsers.play([flow], heap_bytes=2 << 20)[0]
        self.assertEqual([r["url"] for r in result.records("http")], [f"/{i}" for i in range(1500)])
        self.assertEqual(result.problems, 0)

    def test_a_response_may_come_before_its_request_has_ended(self):
        upload = request(b"/up", method=b"PUT", body=b"0123456789")
        result = self.parse(
            client(upload[:-5]), server(response(b"no")), client(upload[-5:] + request(b"/next"))
        )
        self.assertEqual(result.buffer("http.request_body"), [b"0123456789"])
        self.assertEqual([r["url"] for r in result.records("http")], ["/up", "/next"])

    def test_a_refused_body_is_not_awaited(self):
        head = request(b"/up", b"Expect: 100-continue", b"Content-Length: 900", method=b"POST")
        flow = client(head), server(response(status=b"401 No")), client(request(b"/next"))
        self.assertEqual(self.parse(*flow).buffer("http.uri"), [b"/up", b"/next"])

    def test_a_tunnel_is_parsed_afresh(self):
        opening = client(request(b"a.org:443", method=b"CONNECT")), server(response(sized=False))
        result = self.parse(*opening, *tls_flow())
        self.assertEqual(result.buffer("http.host"), [b"a.org"])
        self.assertEqual((result.buffer("tls.sni"), result.problems), ([b"example.org"], 0))

    def test_parsing_ends_at_an_upgrade(self):
        switch = response(request(b"/inner"), status=b"101 Switching", sized=False)
        result = self.parse(client(request()), server(switch), client(request(b"/later")))
        self.assertEqual((result.buffer("http.uri"), result.wanted), ([b"/"], 0))

    def test_a_flow_picked_up_at_a_response_has_its_roles_swapped(self):
        result = self.parse(client(response(b"one"), flags=MIDSTREAM), server(request(b"/two")))
        self.assertEqual(
            result.kinds(),
            [("head", 1, 0), ("body", 1, 0), ("end", 1, 0), ("head", 0, 1), ("end", 0, 1)],
        )

    def test_a_client_cannot_pose_as_the_server(self):
        result = self.parse(client(response()), server(response(b"one")), client(request(b"/two")))
        self.assertEqual(
            (result.buffer("file.data"), result.buffer("http.uri")), ([b"one"], [b"/two"])
        )

    def test_a_connect_to_a_path_names_no_host(self):
        self.assertEqual(self.parse(client(request(method=b"CONNECT"))).buffer("http.host"), [])

    def test_a_flow_picked_up_within_a_body_finds_the_next_response(self):
        flow = server(b"<p>the rest of a page</p>"), client(request()), server(response(b"next"))
        result = self.parse(*flow)
        self.assertEqual((result.buffer("file.data"), result.problems), ([b"next"], 0))

    def test_other_protocols_are_given_up(self):
        result = self.parse(server(b"220 ready\r\n"), client(b"CWD /pub\r\n"))
        self.assertEqual((result.units, result.proto, result.wanted), ([], parsers.OTHER, 0))


class Bodies(parsers.Case):
    def test_each_framing_gives_the_same_body(self):
        body = self.random.randbytes(3000)
        dressed = b"5 ;a=b\r\n" + body[:5] + b"\r\n" + chunks(body[5:], 999)[:-2] + b"T: 1\r\n\r\n"
        for sent in (
            response(body),
            response(body, sized=False),
            response(chunks(body, 77), CHUNKED, b"Content-Length: 1", sized=False),
            response(dressed, CHUNKED, sized=False),
        ):
            result = self.parse(client(request()), server(sent))
            self.assertEqual((result.buffer("file.data"), result.problems), ([body], 0))

    def test_a_body_is_kept_up_to_the_limit(self):
        body = self.random.randbytes(BODY_BYTES + 5000)
        result = self.parse(client(request(method=b"POST", body=body) + request(b"/2")))
        self.assertEqual(result.buffer("http.request_body"), [body[:BODY_BYTES]])
        self.assertEqual((result.buffer("http.uri"), result.problems), ([b"/", b"/2"], 0))

    def test_uploads_are_files(self):
        parts = [(b'Content-Disposition: form-data; name="a"', b"field")]
        parts += [(b'Content-Disposition: x; filename="%d"' % i, b"<%d>" % i) for i in range(20)]
        kind = b"Content-Type: multipart/form-data; boundary=cut"
        result = self.parse(client(request(b"/", kind, method=b"POST", body=form(*parts))))
        files = result.buffer("file.data")
        self.assertEqual(files[:15], [b"<%d>" % i for i in range(15)])
        self.assertIn(b"<19>", files[15])
        self.assertEqual(result.buffer("file.name"), [b"%d" % i for i in range(16)])

    def test_a_download_is_named_by_its_header_or_its_path(self):
        named = response(b"2", b'Content-Disposition: attachment; filename="b.exe"')
        result = self.parse(client(request(b"/a.txt?x") * 2), server(response(b"1") + named))
        self.assertEqual(result.buffer("file.name"), [b"/a.txt", b"b.exe"])

    def test_an_eager_body_comes_with_each_input(self):
        sent = response(b"abcdef")
        flow = [client(request()), server(sent[:-4]), server(sent[-4:-1]), server(sent[-1:])]
        result = parsers.play([flow], eager=True)[0]
        bodies = [(u["file.data"], u["seen"], u["flags"]) for u in result.units if "file.data" in u]
        self.assertEqual(bodies, [(["ab"], 0, MORE), (["abcde"], 2, MORE), (["abcdef"], 5, 0)])


class Trouble(parsers.Case):
    def test_bytes_between_responses_are_a_body(self):
        sent = response(b"one") + b"\r\nHidden HTTP, HHTTP" + response(b"two")
        result = self.parse(client(request() * 2), server(sent))
        self.assertEqual(result.buffer("file.data"), [b"one", b"Hidden HTTP, HHTTP", b"two"])
        self.assertEqual((len(result.records("http")), result.problems), (2, MALFORMED))

    def test_lines_between_requests_are_skipped(self):
        result = self.parse(client(request(b"/1") + b"stray\r\nlines\n" + request(b"/2")))
        self.assertEqual((result.buffer("http.uri"), result.problems), ([b"/1", b"/2"], MALFORMED))

    def test_a_body_that_is_not_as_declared_is_inspected_as_it_is(self):
        for header in (CHUNKED, b"Content-Encoding: gzip", b"Content-Length: none"):
            result = self.parse(client(request()), server(response(b"<html>", header, sized=False)))
            self.assertEqual(result.buffer("file.data"), [b"<html>"])
            self.assertEqual(result.problems, MALFORMED)

    def test_a_body_that_only_starts_like_gzip_is_inspected_as_it_is(self):
        result = self.parse(server(response(b"\x1f\x8b text", b"Content-Encoding: gzip")))
        self.assertEqual(
            (result.buffer("file.data"), result.problems), ([b"\x1f\x8b text"], MALFORMED)
        )

    def test_a_gap_within_a_body_loses_only_the_rest_of_it(self):
        first = response(b"0123456789")
        later = server(first[-3:] + response(b"next"), gap=4)
        result = self.parse(client(request() * 2), server(first[:-7]), later)
        self.assertEqual((result.buffer("file.data"), result.problems), ([b"012", b"next"], 0))

    def test_after_any_other_gap_the_next_message_is_sought(self):
        result = self.parse(
            client(request(b"/1", b"Host: a")[:-4]),
            client(b"rest\r\n\r\n" + request(b"/2"), gap=100),
            server(response(b"abcdef")[:-3]),
            server(b"rest" + response(b"two"), gap=100),
        )
        self.assertEqual(result.buffer("http.uri"), [b"/1", b"/2"])
        self.assertEqual((result.buffer("file.data"), result.problems), ([b"abc", b"two"], 0))

    def test_a_full_heap_is_reported_and_leaks_nothing(self):
        packed = response(gzip.compress(self.random.randbytes(30000)), b"Content-Encoding: gzip")
        flow = parsers.recut([client(request() * 2), server(packed + response(b"2"))], lambda: 9)
        for heap_bytes in range(0, 30000, 1024):
            self.assertTrue(parsers.play([flow], heap_bytes=heap_bytes)[0].problems & NO_MEMORY)

    def test_a_group_makes_large_blocks_of_small_ones_and_back(self):
        body = self.random.randbytes(100_000)
        small = [client(request() * 250), server(response(b"") * 250)]
        flow = [*small, client(request()), server(response(body))] * 2
        player = "warp" if parsers.support.ENGINE == "cpu" else "gpu"
        (result,) = parsers.play([flow], player, heap_bytes=600_000)
        self.assertEqual((result.buffer("file.data"), result.problems), ([body] * 2, 0))


if __name__ == "__main__":
    parsers.support.main()
