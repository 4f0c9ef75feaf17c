/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * libpcap's dumper does not serve here: it hides the error of a close, and writes only in this
 * host's byte order. We write in the other when a null/loopback header has it, so that the packets
 * keep their bytes and filters still match them.
 */

#include "writer.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "error.h"
#include "link.h"
#include "pcap_layout.h"

#define FLUSH_BYTES ((size_t)128 * 1024)
#define FCS_SHIFT 24

struct capture_writer {
	char *name;
	int fd;
	bool owns_fd;
	bool declared;
	bool started;   /* the header is written, and `link` is final */
	int lost_errno; /* once a write has failed, the file has a hole and takes no more */
	uint32_t link;
	uint32_t snap_len;
	size_t used;
	uint8_t buffer[FLUSH_BYTES + sizeof(struct pcap_record) + WPL_MAX_FRAME_BYTES];
	uint8_t fcs_of_type[WPL_LINK_TYPE_MASK + 1];
};

static void destroy(struct capture_writer *writer)
{
	free(writer->name);
	free(writer);
}

enum capture_status capture_writer_open(const char *path, struct capture_writer **writer,
                                        struct capture_error *error)
{
	bool is_stdout = strcmp(path, "-") == 0;
	struct capture_writer *made = calloc(1, sizeof(*made));

	*writer = NULL;
	if (!made)
		return capture_no_memory(error, path);
	made->name = strdup(is_stdout ? "standard output" : path);
	if (!made->name) {
		destroy(made);
		return capture_no_memory(error, path);
	}
	made->link = WPL_LINK_ETHERNET;
	made->snap_len = WPL_MAX_FRAME_BYTES;
	made->owns_fd = !is_stdout;
	made->fd = is_stdout ? STDOUT_FILENO
	                     : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (made->fd < 0) {
		capture_cannot(error, CAPTURE_MISSING, path, "create", errno);
		destroy(made);
		return CAPTURE_MISSING;
	}
	*writer = made;
	return CAPTURE_OK;
}

void capture_writer_snap(struct capture_writer *writer, uint32_t snap_len)
{
	writer->snap_len = snap_len;
}

void capture_writer_declare(struct capture_writer *writer, struct capture_link link)
{
	if (!writer->declared && !writer->started)
		writer->link = link.link;
	writer->declared = true;
	writer->fcs_of_type[link.link & WPL_LINK_TYPE_MASK] = (uint8_t)(link.fcs_bits >> FCS_SHIFT);
}

static void append(struct capture_writer *writer, const void *bytes, size_t count)
{
	if (count)
		memcpy(writer->buffer + writer->used, bytes, count);
	writer->used += count;
}

static void start(struct capture_writer *writer, uint32_t link)
{
	uint32_t type = link & WPL_LINK_TYPE_MASK;
	struct pcap_file_header header = pcap_layout_header(
		type | (uint32_t)writer->fcs_of_type[type] << FCS_SHIFT, link & WPL_LINK_SWAPPED);

	header.snaplen = swap32_if(link & WPL_LINK_SWAPPED, writer->snap_len);
	append(writer, &header, sizeof(header));
	writer->link = link;
	writer->started = true;
}

static enum capture_status report(const struct capture_writer *writer, struct capture_error *error)
{
	if (!writer->lost_errno)
		return CAPTURE_OK;
	return capture_cannot(error, CAPTURE_FAILED, writer->name, "write", writer->lost_errno);
}

enum capture_status capture_writer_flush(struct capture_writer *writer, struct capture_error *error)
{
	for (size_t done = 0; done < writer->used && !writer->lost_errno;) {
		ssize_t count = write(writer->fd, writer->buffer + done, writer->used - done);

		if (count > 0)
			done += (size_t)count;
		else if (count == 0)
			writer->lost_errno = ENOSPC;
		else if (errno == EAGAIN) /* a pipe that another process made non-blocking */
			poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			writer->lost_errno = errno;
	}
	writer->used = 0;
	return report(writer, error);
}

static enum capture_status refuse_link(const struct capture_writer *writer, uint32_t link,
                                       struct capture_error *error)
{
	struct capture_link_name first = capture_link_name(writer->link);
	struct capture_link_name second = capture_link_name(link);

	return capture_fail(error, CAPTURE_MIXED_LINKS, writer->name,
	                    "a pcap file holds one link type, and a packet of %s follows those of "
	                    "%s; give each link type a run of its own "
	                    "(`tshark -r IN -Y frame.interface_id==N -w OUT` splits a pcapng file)",
	                    second.text, first.text);
}

static void reverse_family(uint8_t *header)
{
	uint32_t family;

	memcpy(&family, header, sizeof(family));
	family = bswap_32(family);
	memcpy(header, &family, sizeof(family));
}

enum capture_status capture_writer_put(struct capture_writer *writer,
                                       const struct capture_packet *packet,
                                       struct capture_error *error)
{
	uint32_t len = packet->len < writer->snap_len ? packet->len : writer->snap_len;
	struct pcap_record record;
	bool swapped;

	if (packet->len > WPL_MAX_FRAME_BYTES)
		return capture_fail(error, CAPTURE_FAILED, writer->name,
		                    "cannot write a packet of %u bytes", packet->len);
	if (!writer->started)
		start(writer, packet->link);
	if ((packet->link ^ writer->link) & WPL_LINK_TYPE_MASK)
		return refuse_link(writer, packet->link, error);

	swapped = writer->link & WPL_LINK_SWAPPED;
	record = (struct pcap_record){
		.seconds = swap32_if(swapped, (uint32_t)(packet->time_ns / NS_PER_S)),
		.fraction = swap32_if(swapped, (uint32_t)(packet->time_ns % NS_PER_S)),
		.len = swap32_if(swapped, len),
		.wire_len = swap32_if(swapped, packet->wire_len),
	};
	append(writer, &record, sizeof(record));
	append(writer, packet->data, len);
	if (packet->link != writer->link && len >= sizeof(uint32_t))
		reverse_family(writer->buffer + writer->used - len);
	return writer->used >= FLUSH_BYTES ? capture_writer_flush(writer, error)
	                                   : report(writer, error);
}

enum capture_status capture_writer_close(struct capture_writer *writer, struct capture_error *error)
{
	enum capture_status status;
	int last_fd;

	if (!writer)
		return CAPTURE_OK;
	if (!writer->started)
		start(writer, writer->link);
	capture_writer_flush(writer, error);
	/* Network file systems report a failed write only at a close, but at that of any copy. */
	last_fd = writer->owns_fd ? writer->fd : dup(writer->fd);
	if (last_fd >= 0 && close(last_fd) != 0 && errno != EINTR && !writer->lost_errno)
		writer->lost_errno = errno;
	status = report(writer, error);
	destroy(writer);
	return status;
}
