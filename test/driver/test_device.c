/* SPDX-License-Identifier: BSD-3-Clause */

/* The device of the engine under test, through gpudev. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <rte_gpudev.h>
#include <rte_malloc.h>

#include "spinner.h"
#include "support/rig.h"

static bool on_gpu;
static char why[256];

static struct wpl_device *open_device(void)
{
	struct wpl_device *device = NULL;

	if (on_gpu ? wpl_cuda_device_open(0, &device, why, sizeof(why))
	           : wpl_host_device_open(&device, why, sizeof(why)))
		fail_msg("%s", why);
	return device;
}

static void test_the_last_close_releases_the_device(void **state __rte_unused)
{
	for (int round = 0; round < 2; round++) {
		struct wpl_device *device = open_device();
		int16_t id = device->id;

		assert_ptr_equal(open_device(), device);
		assert_int_equal(rte_gpu_count_avail(), 1);
		device->ops->close(device);
		assert_true(rte_gpu_is_valid(id));
		device->ops->close(device);
		assert_false(rte_gpu_is_valid(id));
	}
}

static void check_block(struct wpl_device *device, size_t bytes, unsigned int align)
{
	uint8_t *block = rte_gpu_mem_alloc(device->id, bytes, align);
	uint8_t *want = malloc(bytes);
	uint8_t *got = malloc(bytes);

	assert_non_null(block);
	assert_int_equal((uintptr_t)block % RTE_MAX(align, 256u), 0);
	for (size_t i = 0; i < bytes; i++)
		want[i] = (uint8_t)(1 + (i + bytes) % 251);
	assert_int_equal(device->ops->copy(device, block, want, bytes), 0);
	assert_int_equal(device->ops->zero(device, block + 3, bytes - 8), 0);
	memset(want + 3, 0, bytes - 8);
	assert_int_equal(device->ops->copy(device, got, block, bytes), 0);
	assert_memory_equal(got, want, bytes);

	memset(want, 0x5a, bytes);
	want[bytes - 1] = 1;
	assert_int_equal(device->ops->copy(device, block, want, bytes), 0);
	assert_int_equal(device->ops->copy(device, got, block, bytes), 0);
	assert_memory_equal(got, want, bytes);
	assert_int_equal(rte_gpu_mem_free(device->id, block), 0);
	assert_true(rte_gpu_mem_free(device->id, block) < 0);
	free(want);
	free(got);
}

static void *check_blocks(void *device)
{
	check_block(device, 9, 0);
	check_block(device, 4100, 128);
	check_block(device, 200000, 65536);
	check_block(device, (5 << 20) + 1, 4 << 20);
	return NULL;
}

static void test_blocks_are_aligned_copied_and_zeroed_from_any_thread(void **state __rte_unused)
{
	struct wpl_device *device = open_device();
	pthread_t thread;

	check_blocks(device);
	assert_int_equal(pthread_create(&thread, NULL, check_blocks, device), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_null(rte_gpu_mem_alloc(device->id, SIZE_MAX / 2, 0));
	device->ops->close(device);
}

static void test_lists_come_and_go(void **state __rte_unused)
{
	struct wpl_device *device = open_device();
	struct rte_gpu_comm_list *lists[3];

	for (size_t i = 0; i < RTE_DIM(lists); i++) {
		lists[i] = rte_gpu_comm_create_list(device->id, 16);
		assert_non_null(lists[i]);
		assert_ptr_equal(lists[i][5].status_d, lists[i][5].status_h);
	}
	for (size_t i = 0; i < RTE_DIM(lists); i++)
		assert_int_equal(rte_gpu_comm_destroy_list(lists[i], 16), 0);
	device->ops->close(device);
}

static void test_zeroed_host_memory_is_not_resident(void **state __rte_unused)
{
	static unsigned char resident[(256 << 20) / 4096];
	size_t bytes = 256 << 20;
	size_t pages = 0;
	struct wpl_device *device;

	assert_int_equal(wpl_host_device_open(&device, why, sizeof(why)), 0);

	void *block = rte_gpu_mem_alloc(device->id, bytes, 0);

	assert_non_null(block);
	assert_int_equal(device->ops->zero(device, block, bytes), 0);
	assert_int_equal(mincore(block, bytes, resident), 0);
	for (size_t i = 0; i < sizeof(resident); i++)
		pages += resident[i] & 1;
	assert_int_equal(pages, 0);
	device->ops->close(device);
}

static void test_a_missing_gpu_is_explained(void **state __rte_unused)
{
	struct wpl_device *device;

	why[0] = '\0';
	assert_int_equal(wpl_cuda_device_open(1000, &device, why, sizeof(why)), -ENODEV);
	assert_non_null(strstr(why, on_gpu ? "gpu.device" : ": "));
}

#ifdef WPL_HAVE_CUDA
static uint32_t read_on_gpu(struct wpl_device *device, struct wpl_launch *launch,
                            struct spinner *spinner, const uint32_t *address)
{
	rte_mb();
	spinner->address = address;
	do
		assert_int_equal(device->ops->poll(launch, why, sizeof(why)), 1);
	while (spinner->address);
	rte_mb();
	return spinner->value;
}

static struct wpl_launch *start_spinner(struct wpl_device *device, struct spinner *spinner)
{
	struct wpl_launch *launch = NULL;

	assert_int_equal(rte_gpu_mem_register(device->id, sizeof(*spinner), spinner), 0);
	if (device->ops->launch(device, &spinner_kernel, (struct wpl_frame *)spinner, 1, &launch,
	                        why, sizeof(why)))
		fail_msg("%s", why);
	return launch;
}

static void stop_spinner(struct wpl_device *device, struct wpl_launch *launch,
                         struct spinner *spinner)
{
	spinner->quit = 1;
	assert_int_equal(device->ops->join(launch, why, sizeof(why)), 0);
	assert_int_equal(rte_gpu_mem_unregister(device->id, spinner), 0);
}

static void test_nothing_waits_for_a_running_kernel(void **state __rte_unused)
{
	if (!on_gpu) {
		print_message("only a GPU runs a kernel\n");
		skip();
	}

	struct wpl_device *device = open_device();
	struct spinner *spinners = rte_zmalloc(NULL, 2 * sizeof(*spinners), 0);
	struct wpl_launch *launch = start_spinner(device, &spinners[0]);
	uint32_t capacity;
	uint32_t vacant;

	check_blocks(device);
	for (uint32_t round = 0; round < 3; round++) {
		size_t words = (size_t)(round + 1) << 20;
		uint32_t *piece = rte_malloc(NULL, words * sizeof(*piece), 0);

		assert_non_null(piece);
		piece[words - 1] = 100 + round;
		assert_int_equal(rte_gpu_mem_register(device->id, 64, piece + 16), 0);
		assert_int_equal(rte_gpu_mem_register(device->id, words * 4, piece), 0);
		assert_int_equal(rte_gpu_mem_register(device->id, words * 4, piece), 0);
		assert_int_equal(rte_gpu_mem_unregister(device->id, piece), 0);
		assert_int_equal(read_on_gpu(device, launch, spinners, &piece[words - 1]),
		                 100 + round);
		assert_int_equal(rte_gpu_mem_unregister(device->id, piece), 0);
		assert_int_equal(rte_gpu_mem_unregister(device->id, piece + 16), 0);
		assert_true(rte_gpu_mem_unregister(device->id, piece) < 0);
		rte_free(piece);
	}

	assert_int_equal(
		device->ops->load(device, &spinner_kernel, &capacity, &vacant, why, sizeof(why)),
		0);
	assert_int_equal(vacant, capacity - 1);

	struct wpl_launch *second = start_spinner(device, &spinners[1]);
	uint32_t *word = rte_gpu_mem_alloc(device->id, sizeof(*word), 0);

	assert_int_equal(device->ops->copy(device, word, &capacity, sizeof(*word)), 0);
	assert_int_equal(read_on_gpu(device, second, &spinners[1], word), capacity);
	stop_spinner(device, second, &spinners[1]);
	assert_int_equal(read_on_gpu(device, launch, &spinners[0], word), capacity);
	stop_spinner(device, launch, &spinners[0]);
	rte_free(spinners);
	device->ops->close(device);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_last_close_releases_the_device),
		cmocka_unit_test(test_blocks_are_aligned_copied_and_zeroed_from_any_thread),
		cmocka_unit_test(test_lists_come_and_go),
		cmocka_unit_test(test_zeroed_host_memory_is_not_resident),
		cmocka_unit_test(test_a_missing_gpu_is_explained),
#ifdef WPL_HAVE_CUDA
		cmocka_unit_test(test_nothing_waits_for_a_running_kernel),
#endif
	};

	on_gpu = strcmp(rig_init(), "gpu") == 0;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
