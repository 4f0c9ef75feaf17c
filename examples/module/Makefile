# SPDX-License-Identifier: BSD-3-Clause

# With a warpline that was built with CUDA, this builds the kernel too, for the card GPU_ARCH.

CFLAGS ?= -O3 -Wall
NVCC ?= nvcc
GPU_ARCH ?= sm_90

objects = guard.o hops.o catalog.o
ifeq ($(shell pkg-config --variable=cuda warpline-kit),true)
objects += kernel.o
# The nvcc on PATH may be a link, so ask it where its toolkit is.
cuda = $(shell $(NVCC) --dryrun -c kernel.cu 2>&1 | sed -n 's/.* _HERE_=//p')/..
cuda_libs = -L$(cuda)/lib64 -L$(cuda)/lib
ifneq ($(findstring release 13.0,$(shell $(NVCC) --version)),)
$(warning CUDA 13.0 can miscompile the kernel: set NVCC to a later nvcc)
endif
endif

guard: $(objects)
	$(CC) -o $@ $^ $(LDFLAGS) $(cuda_libs) $(shell pkg-config --libs warpline-kit)

%.o: %.c $(wildcard *.h)
	$(CC) $(CFLAGS) $(shell pkg-config --cflags warpline-kit) -c $<

kernel.o: kernel.cu $(wildcard *.h)
	$(NVCC) -O3 -arch=$(GPU_ARCH) $(shell pkg-config --variable=nvcc_flags warpline-kit) -c $<
