/* SPDX-License-Identifier: BSD-3-Clause */

/* wpl_engine_reload(): several stages in one switch, and other calls while it compiles. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/rig.h"

/* UDP from 10.0.0.1 to 10.0.0.2 port 7, for the station 02:00:00:00:00:02. */
static const uint8_t frame[60] = {2, 0, 0,  0,  0, 2, 2,  0, 0, 0, 0,  1, 8, 0, 69, 0, 0, 28, 0, 0,
                                  0, 0, 64, 17, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2, 4,  0, 0, 7,  0, 8};
static const struct rig_packet packet = {.bytes = frame, .len = sizeof(frame)};

static char firewall[256], stations[256];

static void rewrite(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

/* The firewall passes the frame, and the switch sends it to port 2. */
static struct rig *running_rig(void)
{
	struct rig *rig = rig_create(NULL, NULL);

	snprintf(firewall, sizeof(firewall), "%s", rig_file("default allow\n"));
	snprintf(stations, sizeof(stations), "%s", rig_file("02:00:00:00:00:02 2\n"));
	rig_load(rig->engine, "filter", "udp");
	rig_load(rig->engine, "firewall", firewall);
	rig_load(rig->engine, "l2", stations);
	assert_int_equal(wpl_engine_reload(rig->engine, NULL, 0), -EBUSY);
	rig_run(rig, &packet, 1);
	return rig;
}

static uint64_t ports_now(struct rig *rig)
{
	rig_run(rig, &packet, 1);
	return rig->outputs[0].result.ports;
}

static void check_refused(int result, int error, const char *words)
{
	assert_int_equal(result, error);
	if (!strstr(wpl_engine_error(NULL), words))
		fail_msg("'%s' is not in '%s'", words, wpl_engine_error(NULL));
}

static void one_bad_file_leaves_all_old_rules(void **state)
{
	struct rig *rig = running_rig();

	(void)state;
	rewrite(firewall, "default drop\n");
	rewrite(stations, "\n02:00:00:00:00:02 three\n");
	check_refused(wpl_engine_reload(rig->engine, NULL, 0), -EINVAL, ":2:");
	assert_int_equal(ports_now(rig), 1 << 2);

	rewrite(firewall, "default alow\n");
	rewrite(stations, "02:00:00:00:00:02 3\n");
	check_refused(wpl_engine_reload(rig->engine, NULL, 0), -EINVAL, ":1:");
	assert_int_equal(ports_now(rig), 1 << 2);

	rewrite(firewall, "default allow\n");
	assert_int_equal(wpl_engine_reload(rig->engine, NULL, 0), 2);
	assert_int_equal(ports_now(rig), 1 << 3);
	rig_destroy(rig);
}

static void named_stages_take_new_arguments(void **state)
{
	struct rig *rig = running_rig();
	const char *other = rig_file("02:00:00:00:00:02 5\n");
	struct wpl_load loads[] = {{"l2", &other, 1}, {"filter", (const char *[]){"tcp"}, 1}};
	struct wpl_stage_info stages[8];

	(void)state;
	assert_int_equal(wpl_engine_reload(rig->engine, loads, 2), 2);
	assert_int_equal(ports_now(rig), 0);
	rig_load(rig->engine, "filter", "udp");
	assert_int_equal(wpl_engine_reload(rig->engine, NULL, 0), 2);
	assert_int_equal(ports_now(rig), 1 << 5);

	loads[1] = loads[0];
	check_refused(wpl_engine_reload(rig->engine, loads, 2), -EINVAL, "twice");
	loads[1].stage = "ipsec";
	check_refused(wpl_engine_reload(rig->engine, loads, 2), -EBUSY, "before the start");
	loads[1].stage = NULL;
	check_refused(wpl_engine_reload(rig->engine, loads, 2), -EINVAL, "no stage");
	check_refused(wpl_engine_reload(rig->engine, NULL, 1), -EINVAL, "NULL");
	check_refused(wpl_engine_reload(NULL, NULL, 0), -EINVAL, "NULL");
	check_refused(wpl_engine_observe(rig->engine, true), -EINVAL, "without");

	assert_int_equal(wpl_engine_stages(rig->engine, stages, 8), 4);
	assert_string_equal(stages[0].name, "filter");
	assert_string_equal(stages[3].name, "l2");
	rig_destroy(rig);
}

struct reload {
	struct wpl_engine *engine;
	char pipe[300];
	pthread_t thread;
	int writer;
	int result;
};

static void *reload_from_pipe(void *opaque)
{
	struct reload *reload = opaque;
	const struct wpl_load loads[] = {{"firewall", (const char *[]){firewall}, 1},
	                                 {"l2", (const char *[]){reload->pipe}, 1}};

	reload->result = wpl_engine_reload(reload->engine, loads, 2);
	return NULL;
}

/* Returns with the firewall compiled, and the switch's compiler waiting for its rules. */
static void begin_reload(struct reload *reload)
{
	snprintf(reload->pipe, sizeof(reload->pipe), "%s.pipe", stations);
	assert_int_equal(mkfifo(reload->pipe, 0600), 0);
	assert_int_equal(pthread_create(&reload->thread, NULL, reload_from_pipe, reload), 0);
	reload->writer = open(reload->pipe, O_WRONLY);
	assert_true(reload->writer >= 0);
}

static int end_reload(struct reload *reload)
{
	assert_true(dprintf(reload->writer, "02:00:00:00:00:02 3\n") > 0);
	close(reload->writer);
	pthread_join(reload->thread, NULL);
	return reload->result;
}

static void the_engine_is_served_while_it_compiles(void **state)
{
	struct rig *rig = running_rig();
	struct reload reload = {.engine = rig->engine};

	(void)state;
	rewrite(firewall, "default drop\n");
	begin_reload(&reload);
	assert_int_equal(ports_now(rig), 1 << 2);
	rig_ok(rig->engine, wpl_engine_check(rig->engine));
	assert_int_equal(rig_counter(rig->engine, "forwarded"), 2);
	assert_int_equal(end_reload(&reload), 2);
	assert_int_equal(ports_now(rig), 0);

	check_refused(wpl_engine_reload(rig->engine, NULL, 0), -EINVAL, "cannot be read again");
	unlink(reload.pipe);
	rig_destroy(rig);
}

static void a_stop_need_not_wait_for_it(void **state)
{
	struct rig *rig = running_rig();
	struct reload reload = {.engine = rig->engine};

	(void)state;
	begin_reload(&reload);
	rig_ok(rig->engine, wpl_engine_stop(rig->engine));
	assert_int_equal(end_reload(&reload), -EBUSY);
	unlink(reload.pipe);
	rig_destroy(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_bad_file_leaves_all_old_rules),
		cmocka_unit_test(named_stages_take_new_arguments),
		cmocka_unit_test(the_engine_is_served_while_it_compiles),
		cmocka_unit_test(a_stop_need_not_wait_for_it),
	};

	return cmocka_run_group_tests_name(rig_init(), tests, NULL, NULL);
}
