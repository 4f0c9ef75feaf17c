/* SPDX-License-Identifier: BSD-3-Clause */

/* Finding a usable GPU, and saying why there is none. It needs no EAL. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"

#define MIN_COMPUTE_CAPABILITY 75

int wpl_cuda_errno(cudaError_t result)
{
	if (result == cudaSuccess)
		return 0;
	(void)cudaGetLastError();
	return result == cudaErrorMemoryAllocation ? -ENOMEM : -EIO;
}

int wpl_cuda_explain(cudaError_t result, const char *what, char *why, size_t why_size)
{
	if (result != cudaSuccess && why)
		snprintf(why, why_size, "%s: %s", what, cudaGetErrorString(result));
	return wpl_cuda_errno(result);
}

static __attribute__((format(printf, 3, 4))) int unusable(char *why, size_t why_size,
                                                          const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (why)
		vsnprintf(why, why_size, format, args);
	va_end(args);
	return -ENODEV;
}

/* Loading a kernel on first use would wait for the kernels that already run. */
static void ask_for_eager_loading(void)
{
	setenv("CUDA_MODULE_LOADING", "EAGER", 0);
}

static int find(uint32_t index, int *driver, char *why, size_t why_size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int count = 0;

	pthread_once(&once, ask_for_eager_loading);
	if (wpl_cuda_errno(cudaDriverGetVersion(driver)) || *driver == 0)
		return unusable(why, why_size,
		                "no NVIDIA driver (libcuda.so.1 was not found): install one for "
		                "CUDA %d or later, or use the cpu engine",
		                CUDART_VERSION / 1000);

	cudaError_t result = cudaGetDeviceCount(&count);

	wpl_cuda_errno(result);
	if (result == cudaErrorInsufficientDriver)
		return unusable(why, why_size,
		                "the NVIDIA driver is too old (it serves CUDA %d.%d, this build "
		                "needs %d): update it, or build with an older toolkit",
		                *driver / 1000, *driver % 1000 / 10, CUDART_VERSION / 1000);
	if (result == cudaErrorNoDevice || (result == cudaSuccess && count == 0))
		return unusable(why, why_size,
		                "the NVIDIA driver sees no GPU: check nvidia-smi and "
		                "CUDA_VISIBLE_DEVICES, or use the cpu engine");
	if (result != cudaSuccess)
		return unusable(why, why_size,
		                "the NVIDIA driver does not start (%s): check nvidia-smi, or use "
		                "the cpu engine",
		                cudaGetErrorString(result));
	if (index >= (uint32_t)count)
		return unusable(why, why_size, "there is no GPU %u: set gpu.device to 0-%d", index,
		                count - 1);
	return 0;
}

static bool has(uint32_t index, enum cudaDeviceAttr attribute)
{
	int value = 0;

	return !wpl_cuda_errno(cudaDeviceGetAttribute(&value, attribute, (int)index)) && value;
}

static int numa_node_of(const char *pci_address)
{
	char text[64];
	int node = -1;

	snprintf(text, sizeof(text), "/sys/bus/pci/devices/%s/numa_node", pci_address);

	FILE *file = fopen(text, "re");

	if (!file)
		return -1;
	if (fgets(text, sizeof(text), file) && isdigit((unsigned char)text[0]))
		node = (int)strtol(text, NULL, 10);
	fclose(file);
	return node;
}

int wpl_gpu_describe(uint32_t index, struct wpl_gpu_info *info, char *why, size_t why_size)
{
	struct cudaDeviceProp card;
	int driver = 0;
	int error = find(index, &driver, why, why_size);

	if (error)
		return error;
	if (wpl_cuda_explain(cudaGetDeviceProperties(&card, (int)index), "cannot query the GPU",
	                     why, why_size))
		return -ENODEV;
	if (card.major * 10 + card.minor < MIN_COMPUTE_CAPABILITY)
		return unusable(why, why_size,
		                "the %s is too old (compute capability %d.%d): use a card of 7.5 "
		                "(Turing) or later, or the cpu engine",
		                card.name, card.major, card.minor);
	if (!card.unifiedAddressing || !has(index, cudaDevAttrHostRegisterSupported))
		return unusable(why, why_size,
		                "the %s cannot read host memory in place on this system: use the "
		                "cpu engine",
		                card.name);
	if (!info)
		return 0;

	struct wpl_gpu_info full = {
		/* A caller that left the size at zero means today's. */
		.size = info->size ? RTE_MIN(info->size, sizeof(full)) : sizeof(full),
		.compute_capability = (uint32_t)(card.major * 10 + card.minor),
		.multiprocessors = (uint32_t)card.multiProcessorCount,
		.driver_version = (uint32_t)driver,
		.memory_bytes = card.totalGlobalMem,
		.watchdog = has(index, cudaDevAttrKernelExecTimeout),
		.gpudirect = has(index, cudaDevAttrGPUDirectRDMASupported),
	};

	snprintf(full.name, sizeof(full.name), "%.*s", (int)sizeof(full.name) - 1, card.name);
	snprintf(full.pci_address, sizeof(full.pci_address), "%04x:%02x:%02x.0",
	         (uint16_t)card.pciDomainID, (uint8_t)card.pciBusID, (uint8_t)card.pciDeviceID);
	full.numa_node = numa_node_of(full.pci_address);
	memcpy(info, &full, full.size);
	return 0;
}
