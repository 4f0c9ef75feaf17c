# SPDX-License-Identifier: BSD-3-Clause

"""Attachments come out as Python's email package put them in."""

import parsers
from parsers import BODY_BYTES, client, server
from samples import mail, smtp_flow, tls_flow


class Smtp(parsers.Case):
    def test_every_encoding(self):
        files = [(f"{size}.bin", self.random.randbytes(size), "base64") for size in (1, 2, 57, 999)]
        files += [("quoted", self.random.randbytes(500), "quoted-printable")]
        files += [("plain", b"one\r\n.two\r\n--\r\n" + b"x" * 3000, "8bit")]
        inner = ("inner", b"deep", "base64")
        result = self.parse(
            *smtp_flow(mail(*files[:3]), mail(), mail(*files[3:], inner=mail(inner)))
        )
        self.assertEqual(
            result.buffer("file.name"), [name.encode() for name, *_ in [*files, inner]]
        )
        self.assertEqual(result.buffer("file.data"), [data for _, data, _ in [*files, inner]])
        self.assertEqual([unit["tx"] for unit in result.units], [0, 0, 0, 2, 2, 2, 2])

    def test_base64_in_lines_of_any_length(self):
        head = b'EHLO a\r\nDATA\r\nContent-Type: x/y;\r\n name="f"\r\n'
        head += b"Content-Transfer-Encoding: BASE64"
        result = self.parse(client(head + b"\r\n\r\nYWJjZ\r\nG V\nmZw==YQ==\r\n.\r\n"))
        self.assertEqual(result.buffer("file.data"), [b"abcdefga"])

    def test_a_long_file_is_cut_and_the_next_is_found(self):
        data = self.random.randbytes(BODY_BYTES + 1000)
        flow = smtp_flow(mail(("a", data, "base64"), ("b", b"next", "base64")))
        self.assertTrue(self.parse(*flow).buffer("file.data") == [data[:BODY_BYTES], b"next"])

    def test_starttls(self):
        asking = *smtp_flow(), client(b"STARTTLS\r\n")
        result = self.parse(*asking, server(b"220 go\r\n"), *tls_flow())
        self.assertEqual((result.proto, len(result.buffer("tls.certs"))), (parsers.TLS, 2))
        later = smtp_flow(mail(("a", b"clear", "base64")))[1:]
        result = self.parse(*asking, server(b"454 no\r\n"), *later)
        self.assertEqual(result.buffer("file.data"), [b"clear"])


if __name__ == "__main__":
    parsers.support.main()
