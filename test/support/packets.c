/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/reader.h"
#include "capture/writer.h"
#include "samples.h"

uint8_t *packets_add(struct packets *list, uint32_t link, const uint8_t *bytes, uint32_t len,
                     uint32_t wire_len)
{
	uint8_t *copy = malloc(len ? len : 1);

	if ((list->count & (list->count - 1)) == 0)
		list->at = reallocarray(list->at, 2 * (size_t)list->count + 1, sizeof(*list->at));
	assert_true(copy && list->at);
	list->at[list->count++] = (struct rig_packet){
		.bytes = memcpy(copy, bytes, len),
		.len = len,
		.wire_len = wire_len,
		.link = link ? link : RIG_LINK_NULL,
	};
	return copy;
}

uint8_t *packets_add_hex(struct packets *list, uint32_t link, const char *hex)
{
	static uint8_t bytes[WPL_MAX_FRAME_BYTES];
	uint32_t group = 0;
	uint32_t len = 0;

	while (*hex) {
		if (*hex == ' ' || *hex == '(') {
			group = *hex++ == '(' ? len : group;
		} else if (*hex == ')') {
			char *rest;
			size_t end = group + (len - group) * strtoul(hex + 2, &rest, 10);

			assert_in_range(end, len, sizeof(bytes));
			while (len < end)
				bytes[len++] = bytes[group++];
			hex = rest;
		} else {
			assert_true(strspn(hex, "0123456789abcdef") >= 2 && len < sizeof(bytes));
			bytes[len++] = (uint8_t)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16);
			hex += 2;
		}
	}
	return packets_add(list, link, bytes, len, len);
}

void packets_add_samples(struct packets *list)
{
	for (size_t i = 0; i < n_samples; i++)
		packets_add_hex(list, samples[i].link, samples[i].hex);
}

void packets_add_capture(struct packets *list, const char *path)
{
	struct capture_reader_opts opts = {.paths = &path, .n_paths = 1};
	struct capture_reader *reader;
	struct capture_packet packet;
	struct capture_error error;
	enum capture_status status = capture_reader_open(&opts, &reader, &error);

	while (status >= 0 && status != CAPTURE_END) {
		status = capture_reader_next(reader, &packet, &error);
		if (status != CAPTURE_PACKET)
			continue;
		packets_add(list, packet.link, packet.data, packet.len, packet.wire_len);
		list->at[list->count - 1].time_ns = packet.time_ns;
	}
	capture_reader_close(reader);
	if (status < 0)
		fail_msg("%s", error.message);
}

void packets_add_cuts(struct packets *list, const struct packets *whole, uint32_t max_len)
{
	for (uint32_t i = 0; i < whole->count; i++) {
		const struct rig_packet *packet = &whole->at[i];

		for (uint32_t len = 0; len <= packet->len && len <= max_len; len++)
			packets_add(list, packet_link(packet), packet->bytes, len,
			            packet->wire_len);
	}
}

void packets_save(const struct packets *list, uint32_t link, const char *path)
{
	struct capture_writer *writer;
	struct capture_error error;

	assert_int_equal(capture_writer_open(path, &writer, &error), CAPTURE_OK);
	for (const struct rig_packet *at = list->at; at < list->at + list->count; at++) {
		struct capture_packet packet = {at->bytes, at->time_ns, at->len, at->wire_len,
		                                link};

		if (packet_link(at) == link)
			assert_int_equal(capture_writer_put(writer, &packet, &error), CAPTURE_OK);
	}
	assert_int_equal(capture_writer_close(writer, &error), CAPTURE_OK);
}

bool packets_link_is_new(const struct packets *list, uint32_t index)
{
	for (uint32_t i = index; i > 0; i--) {
		if (list->at[i - 1].link == list->at[index].link)
			return false;
	}
	return true;
}

void packets_free(struct packets *list)
{
	for (uint32_t i = 0; i < list->count; i++)
		free((void *)list->at[i].bytes);
	free(list->at);
	*list = (struct packets){0};
}

uint32_t packet_link(const struct rig_packet *packet)
{
	return packet->link & ~RIG_LINK_NULL;
}

glob_t outside_captures(void)
{
	char *pattern;
	glob_t found;

	assert_true(asprintf(&pattern, "%s/*/*.pcap*", rig_data("pcaps")) > 0);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	free(pattern);
	return found;
}
