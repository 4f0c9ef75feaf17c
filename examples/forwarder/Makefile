# SPDX-License-Identifier: BSD-3-Clause

CFLAGS ?= -O3 -Wall

forwarder: forwarder.c forward.h ../common/ports.h
	$(CC) $(CFLAGS) -o $@ $< $(LDFLAGS) $(shell pkg-config --cflags --libs warpline)
