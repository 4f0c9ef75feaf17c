# SPDX-License-Identifier: BSD-3-Clause

CFLAGS ?= -O3 -Wall

graph: graph.c node.c node.h ../common/ports.h
	$(CC) $(CFLAGS) -DALLOW_EXPERIMENTAL_API -o $@ $(filter %.c,$^) $(LDFLAGS) \
		$(shell pkg-config --cflags --libs warpline)
