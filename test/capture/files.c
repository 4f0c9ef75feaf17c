/* SPDX-License-Identifier: BSD-3-Clause */

#include "files.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <pcap/pcap.h>
#include <zlib.h>

#define NS_PER_S 1000000000u

static struct reading reading;

int enter_scratch(void **state)
{
	static char folder[64];

	*state = mkdtemp(strcpy(folder, P_tmpdir "/warpline-XXXXXX")); /* NOLINT: it fits */
	return *state ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
	(void)info, (void)type, (void)walk;
	return remove(path);
}

int leave_scratch(void **state)
{
	packets_free(&reading.packets);
	return chdir("/") || nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

void put_bytes(struct blob *blob, const void *bytes, size_t count)
{
	assert_non_null(blob->bytes = realloc(blob->bytes, blob->len + count + 1));
	if (bytes)
		memcpy(blob->bytes + blob->len, bytes, count);
	else
		memset(blob->bytes + blob->len, 0, count);
	blob->len += count;
}

void put_number(struct blob *blob, size_t bytes, uint64_t value)
{
	uint8_t digits[8];

	for (size_t i = 0; i < bytes; i++)
		digits[blob->big_endian ? bytes - 1 - i : i] = (uint8_t)(value >> 8 * i);
	put_bytes(blob, digits, bytes);
}

void put_pcap_header(struct blob *blob, bool nano, uint32_t snap_len, uint32_t link)
{
	put_number(blob, 4, nano ? 0xa1b23c4d : 0xa1b2c3d4);
	put_number(blob, 2, 2);
	put_number(blob, 2, 4);
	put_number(blob, 8, 0);
	put_number(blob, 4, snap_len);
	put_number(blob, 4, link);
}

static void put_lengths_and_data(struct blob *blob, const struct rig_packet *packet)
{
	put_number(blob, 4, packet->len);
	put_number(blob, 4, packet->wire_len);
	put_bytes(blob, packet->bytes, packet->len);
}

void put_pcap_record(struct blob *blob, bool nano, const struct rig_packet *packet)
{
	put_number(blob, 4, packet->time_ns / NS_PER_S);
	put_number(blob, 4, packet->time_ns % NS_PER_S / (nano ? 1 : 1000));
	put_lengths_and_data(blob, packet);
}

size_t begin_block(struct blob *blob, uint32_t type)
{
	put_number(blob, 4, type);
	put_number(blob, 4, 0);
	return blob->len - 8;
}

static void pad(struct blob *blob)
{
	put_bytes(blob, NULL, -blob->len % 4);
}

void end_block(struct blob *blob, size_t start)
{
	pad(blob);
	put_number(blob, 4, blob->len + 4 - start);
	memcpy(blob->bytes + start + 4, blob->bytes + blob->len - 4, 4);
}

static void put_option(struct blob *blob, uint16_t code, size_t bytes, uint64_t value)
{
	put_number(blob, 2, code);
	put_number(blob, 2, bytes);
	put_number(blob, bytes, value);
	pad(blob);
}

void put_section(struct blob *blob)
{
	size_t start = begin_block(blob, 0x0a0d0d0a);

	put_number(blob, 4, 0x1a2b3c4d);
	put_number(blob, 2, 1);
	put_number(blob, 2, 0);
	put_number(blob, 8, UINT64_MAX);
	end_block(blob, start);
}

void put_interface(struct blob *blob, uint32_t link, uint8_t resolution, int64_t offset_s)
{
	size_t start = begin_block(blob, 1);

	put_number(blob, 2, link);
	put_number(blob, 2, 0);
	put_number(blob, 4, WPL_MAX_FRAME_BYTES);
	put_option(blob, 2, 3, 0x616161);
	if (resolution != 6)
		put_option(blob, 9, 1, resolution);
	if (offset_s)
		put_option(blob, 14, 8, (uint64_t)offset_s);
	put_option(blob, 0, 0, 0);
	end_block(blob, start);
}

void put_packet_block(struct blob *blob, uint32_t interface, uint64_t ticks,
                      const struct rig_packet *packet)
{
	size_t start = begin_block(blob, 6);

	put_number(blob, 4, interface);
	put_number(blob, 4, ticks >> 32);
	put_number(blob, 4, ticks);
	put_lengths_and_data(blob, packet);
	pad(blob);
	if (packet->len % 2)
		put_option(blob, 1, 1, 'c');
	end_block(blob, start);
}

void put_gzip(struct blob *into, const uint8_t *bytes, size_t count)
{
	z_stream stream = {.next_in = (uint8_t *)bytes, .avail_in = (uInt)count};

	assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
	stream.avail_out = (uInt)deflateBound(&stream, count) + 64;
	put_bytes(into, NULL, stream.avail_out);
	stream.next_out = into->bytes + into->len - stream.avail_out;
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	into->len -= stream.avail_out;
	deflateEnd(&stream);
}

void save(const char *path, const void *bytes, size_t count)
{
	FILE *file;

	unlink(path); /* overwriting makes some file systems flush */
	assert_non_null(file = fopen(path, "w"));
	assert_int_equal(fwrite(bytes, 1, count, file), count);
	assert_int_equal(fclose(file), 0);
}

void save_blob(const char *path, struct blob *blob)
{
	save(path, blob->bytes, blob->len);
	free(blob->bytes);
	*blob = (struct blob){.big_endian = blob->big_endian};
}

struct packets numbered_packets(uint32_t count, uint32_t max_len)
{
	static uint8_t pattern[WPL_MAX_FRAME_BYTES + 256];
	struct packets list = {0};

	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)(i * i >> 3);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t len = i + 1 == count ? max_len : i * i * 13 % max_len;

		packets_add(&list, 1, pattern + i % 256, len, len + i % 3);
		list.at[i].time_ns = (2000000000ull * 1000000 + 999983ull * i) * 1000;
	}
	return list;
}

static void count_warning(void *user, const char *message)
{
	assert_non_null(strstr(message, ": "));
	((struct reading *)user)->warnings++;
}

const struct reading *read_all(const char *path, ...)
{
	const char *paths[8];
	struct capture_reader_opts opts = {paths, 0, count_warning, &reading};
	struct capture_reader *reader;
	struct capture_packet packet;
	va_list args;

	va_start(args, path);
	for (; path; path = va_arg(args, const char *))
		paths[opts.n_paths++] = path;
	va_end(args);
	packets_free(&reading.packets);
	reading = (struct reading){0};
	reading.status = capture_reader_open(&opts, &reader, &reading.error);
	while (reading.status >= 0 && reading.status != CAPTURE_END) {
		reading.status = capture_reader_next(reader, &packet, &reading.error);
		reading.links_declared += reading.status == CAPTURE_LINK;
		reading.idles += reading.status == CAPTURE_IDLE;
		if (reading.status != CAPTURE_PACKET)
			continue;
		assert_true(reading.links_declared && packet.len <= WPL_MAX_FRAME_BYTES);
		packets_add(&reading.packets, packet.link, packet.data, packet.len,
		            packet.wire_len);
		reading.packets.at[reading.packets.count - 1].time_ns = packet.time_ns;
	}
	if (reader)
		assert_int_equal(capture_reader_next(reader, &packet, &reading.error),
		                 reading.status);
	capture_reader_close(reader);
	return &reading;
}

static void assert_packet(const struct rig_packet *got, const struct rig_packet *wanted)
{
	assert_int_equal(got->len, wanted->len);
	assert_int_equal(got->wire_len, wanted->wire_len);
	assert_int_equal(got->time_ns, wanted->time_ns);
	assert_int_equal(packet_link(got), packet_link(wanted));
	assert_int_equal(memcmp(got->bytes, wanted->bytes, got->len), 0);
}

void assert_packets(const struct packets *got, const struct packets *wanted, uint32_t count)
{
	assert_int_equal(got->count, count);
	for (uint32_t i = 0; i < count; i++)
		assert_packet(&got->at[i], &wanted->at[i]);
}

bool libpcap_agrees(const char *path, const struct packets *packets)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *file =
		pcap_open_offline_with_tstamp_precision(path, PCAP_TSTAMP_PRECISION_NANO, why);
	struct pcap_pkthdr *header;
	struct rig_packet theirs;
	uint32_t count = 0;
	int result;

	if (!file)
		return false;
	theirs.link = pcap_datalink(file) == DLT_RAW ? 101 : (uint32_t)pcap_datalink(file);
	if (theirs.link == DLT_NULL && pcap_is_swapped(file))
		theirs.link = WPL_LINK_SWAPPED;
	while ((result = pcap_next_ex(file, &header, &theirs.bytes)) == 1) {
		theirs.len = header->caplen;
		theirs.wire_len = header->len;
		theirs.time_ns =
			(uint64_t)(uint32_t)header->ts.tv_sec * NS_PER_S + header->ts.tv_usec;
		assert_true(count < packets->count);
		assert_packet(&packets->at[count++], &theirs);
	}
	pcap_close(file);
	if (result == PCAP_ERROR_BREAK)
		assert_int_equal(count, packets->count);
	return result == PCAP_ERROR_BREAK;
}

void assert_message(const struct capture_error *error, const char *path, const char *words)
{
	const char *message = error->message;

	if (strstr(message, path) != message || message[strlen(path)] != ':' ||
	    !strstr(message, words))
		fail_msg("wanted '%s: ...%s...', got '%s'", path, words, message);
}
