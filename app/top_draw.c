/* SPDX-License-Identifier: BSD-3-Clause */

#include "top_draw.h"

#include <curses.h>
#include <string.h>
#include <sys/param.h>

#define HEAD_LINES 4
#define FOOT_LINES 1
#define NUMBER_WIDTH 10
#define MIN_BAR_WIDTH 6
#define MAX_COLUMNS 7

enum colour {
	COLOUR_TITLE = 1,
	COLOUR_HEADING,
	COLOUR_BAR,
	COLOUR_COMPLAINT
};

struct column {
	const char *key;
	const char *heading;
};

/* Where the terminal is too narrow, the last columns go. */
struct table {
	const char *list;
	struct column labels[2];
	const struct column *numbers;
};

const struct top_page top_pages[TOP_N_PAGES] = {
	{"Overview", {"hosts", "conversations"}},   {"Hosts", {"hosts", NULL}},
	{"Conversations", {"conversations", NULL}}, {"Networks", {"networks", NULL}},
	{"Protocols", {"protocols", NULL}},
};

static const struct column two_ways[MAX_COLUMNS] = {
	{"tx_bps", "tx bit/s"},   {"rx_bps", "rx bit/s"},    {"tx_bytes", "tx bytes"},
	{"rx_bytes", "rx bytes"}, {"tx_packets", "tx pkts"}, {"rx_packets", "rx pkts"},
};
static const struct column one_way[MAX_COLUMNS] = {
	{"bps", "bit/s"}, {"bytes", "bytes"}, {"pps", "pkts/s"}, {"packets", "pkts"}};

static const struct table tables[] = {
	{"hosts", {{"ip", "Host"}}, two_ways},
	{"conversations", {{"src", "Source"}, {"dst", "Destination"}}, one_way},
	{"networks", {{"network", "Network"}}, two_ways},
	{"protocols", {{"name", "Protocol"}}, one_way},
};

struct amount {
	char text[16];
};

/* Exact below 10,000; then with a decimal prefix. A dash for what is not known yet. */
static struct amount amount_of(const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);
	double value = json_number_value(number);
	struct amount amount = {"-"};
	const char *prefix = "kMGTPE";

	if (number != NULL && value < 10000) {
		snprintf(amount.text, sizeof(amount.text), "%.0f", value);
	} else if (number != NULL) {
		while (value >= 999950) {
			value /= 1000;
			prefix++;
		}
		snprintf(amount.text, sizeof(amount.text), "%.1f%c", value / 1000, *prefix);
	}
	return amount;
}

/* Never wraps. Returns the column after the field. */
static int put_field(int line, int column, int width, const char *text, bool right)
{
	char field[512];

	snprintf(field, sizeof(field), "%*s", right ? width : -width, text);
	if (column < COLS)
		mvaddnstr(line, column, field, MIN(width, COLS - column));
	return column + width;
}

static int put_text(int line, int column, const char *text)
{
	return put_field(line, column, (int)strlen(text), text, false);
}

static void fill_line(int line, attr_t style)
{
	attrset(style);
	mvhline(line, 0, ' ' | style, COLS);
}

static const char *label_of(const json_t *row, const struct column *label)
{
	const char *text = json_string_value(json_object_get(row, label->key));

	return text != NULL ? text : "";
}

static int label_width(const json_t *rows, size_t first, const struct column *label)
{
	size_t width = strlen("255.255.255.255");

	for (size_t i = first; i < json_array_size(rows); i++)
		width = MAX(width, strlen(label_of(json_array_get(rows, i), label)));
	return (int)width + 2;
}

static double bytes_of(const json_t *row)
{
	return json_number_value(json_object_get(row, "bytes")) +
	       json_number_value(json_object_get(row, "tx_bytes")) +
	       json_number_value(json_object_get(row, "rx_bytes"));
}

static void draw_bar(int line, int column, const json_t *row, double total)
{
	double share = total > 0 ? MIN(bytes_of(row) / total, 1.0) : 0;
	char percent[16];

	snprintf(percent, sizeof(percent), "%.1f%% ", 100 * share);
	column = put_field(line, column, (int)strlen("  100.0% "), percent, true);
	mvhline(line, column, '|' | COLOR_PAIR(COLOUR_BAR),
	        (int)(share * (COLS - column - 1) + 0.5));
}

/* Without a row, the headings. */
static void draw_row(int line, const struct table *table, const int *widths, const json_t *row,
                     double total)
{
	int column = 1;

	for (int i = 0; i < 2 && table->labels[i].key != NULL; i++)
		column = put_field(line, column, widths[i],
		                   row != NULL ? label_of(row, &table->labels[i])
		                               : table->labels[i].heading,
		                   false);
	for (const struct column *number = table->numbers;
	     number->key != NULL && column + NUMBER_WIDTH <= COLS; number++)
		column = put_field(line, column, NUMBER_WIDTH,
		                   row != NULL ? amount_of(row, number->key).text : number->heading,
		                   true);
	if (column + NUMBER_WIDTH + MIN_BAR_WIDTH > COLS)
		return;
	if (row != NULL)
		draw_bar(line, column, row, total);
	else
		put_text(line, column, "  of bytes");
}

static void draw_table(int line, const struct top_view *view, const char *list,
                       const json_t *report)
{
	const json_t *rows = json_object_get(report, list);
	const struct table *table = tables;
	int widths[2] = {0, 0};

	while (strcmp(table->list, list) != 0)
		table++;
	for (int i = 0; i < 2 && table->labels[i].key != NULL; i++)
		widths[i] = label_width(rows, view->first_row, &table->labels[i]);
	fill_line(line, COLOR_PAIR(COLOUR_HEADING) | A_REVERSE);
	draw_row(line, table, widths, NULL, 0);
	attrset(A_NORMAL);
	for (uint32_t i = 0; i < top_draw_rows(view) && view->first_row + i < json_array_size(rows);
	     i++)
		draw_row(++line, table, widths, json_array_get(rows, view->first_row + i),
		         bytes_of(report));
}

static void draw_head(const struct top_view *view, const json_t *report)
{
	const json_t *other = json_object_get(json_object_get(report, "other"), "conversations");
	bool estimated = json_is_false(json_object_get(report, "unique_ips_exact"));
	char text[256];
	int column;

	fill_line(0, COLOR_PAIR(COLOUR_TITLE) | A_REVERSE);
	snprintf(text, sizeof(text), " warpline on %s   sorted by %s%s%s%s%s", view->engine,
	         view->order, view->within[0] != '\0' ? "   only " : "", view->within,
	         view->state != NULL ? "   " : "", view->state != NULL ? view->state : "");
	put_text(0, 0, text);

	attrset(A_BOLD);
	snprintf(text, sizeof(text), " %s bit/s   %s pkts/s   %s bytes   %s pkts   %s%s addresses",
	         amount_of(report, "bps").text, amount_of(report, "pps").text,
	         amount_of(report, "bytes").text, amount_of(report, "packets").text,
	         estimated ? "about " : "", amount_of(report, "unique_ips").text);
	put_text(1, 0, text);
	if (bytes_of(other) > 0) {
		attrset(COLOR_PAIR(COLOUR_COMPLAINT));
		snprintf(text, sizeof(text),
		         " %s bytes are unlisted: raise monitor.max_conversations",
		         amount_of(other, "bytes").text);
		put_text(3, 0, text);
	}

	column = 0;
	for (uint32_t page = 0; page < TOP_N_PAGES; page++) {
		attrset(page == view->page ? A_REVERSE : A_NORMAL);
		snprintf(text, sizeof(text), " %u %s ", page + 1, top_pages[page].title);
		column = put_text(2, column, text);
	}
}

static void draw_foot(const struct top_view *view)
{
	int line = LINES - 1;

	fill_line(line, view->complaint[0] != '\0' ? COLOR_PAIR(COLOUR_COMPLAINT) : A_NORMAL);
	if (view->typing)
		put_text(line, put_text(line, 1, "Host or network (nothing for all): "),
		         view->typed);
	else if (view->complaint[0] != '\0')
		put_text(line, 1, view->complaint);
	else
		put_text(line, 1,
		         "1-5 page   s sort   / narrow   a all   arrows scroll   p pause   q quit");
	curs_set(view->typing);
}

void top_draw_start(void)
{
	if (!has_colors() || start_color() == ERR || use_default_colors() == ERR)
		return;
	init_pair(COLOUR_TITLE, COLOR_CYAN, -1);
	init_pair(COLOUR_HEADING, COLOR_GREEN, -1);
	init_pair(COLOUR_BAR, COLOR_CYAN, -1);
	init_pair(COLOUR_COMPLAINT, COLOR_RED, -1);
}

uint32_t top_draw_rows(const struct top_view *view)
{
	int room = LINES - HEAD_LINES - FOOT_LINES;

	/* Each list has its headings, and a blank line below. */
	return (uint32_t)MAX((top_pages[view->page].lists[1] != NULL ? room / 2 : room) - 2, 1);
}

void top_draw(const struct top_view *view, const json_t *report)
{
	const char *const *lists = top_pages[view->page].lists;

	erase();
	draw_head(view, report);
	for (int i = 0; i < 2 && lists[i] != NULL; i++)
		draw_table(HEAD_LINES + i * ((int)top_draw_rows(view) + 2), view, lists[i], report);
	draw_foot(view);
	refresh();
}
