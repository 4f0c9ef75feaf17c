/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The memory that the host and the data path share.
 *
 * "Host" structs lie in registered host memory and cross the link; "device" structs lie in GPU
 * memory, which the host reaches only by copying. For the cpu engine both are ordinary memory.
 */
#ifndef WPL_DP_LAYOUT_H
#define WPL_DP_LAYOUT_H

#include "counters.h"
#include "pkt.h"

#define WPL_ALIGNED(bytes) __attribute__((aligned(bytes)))

#define WPL_MAX_STAGES 16u
#define WPL_MAX_PATHS 32u
#define WPL_MAX_COUNTERS 512u
#define WPL_MAX_BURST 1024u /* RTE_GPU_COMM_LIST_PKTS_MAX */
#define WPL_MAX_SLICES (WPL_MAX_BURST / WPL_SLICE)

/* A team's room for the bytes of a slice, and what each packet takes of it beyond its length. */
#define WPL_ARENA_BYTES (512u * 1024)
#define WPL_ARENA_OVERHEAD (WPL_HEADROOM + WPL_TAILROOM + 64)
/* A slice's room for packets that it emits or cannot write back in place. */
#define WPL_SPILL_BYTES (512u * 1024)

/* ---- Host: one burst ---- */

/* The values of enum rte_gpu_comm_list_status. */
enum wpl_status {
	WPL_STATUS_FREE,
	WPL_STATUS_READY,
	WPL_STATUS_DONE
};

/* struct rte_gpu_comm_pkt, with the unused bits of its size put to work. */
struct wpl_desc {
	uint64_t addr;  /* of a refused packet: the reason to drop it */
	uint32_t shape; /* the length, WPL_DESC_ fields above it */
	uint32_t extra; /* nanoseconds after the burst's time; or a resumed packet's job */
};

#define WPL_DESC_LEN_MASK 0xfffffu
#define WPL_DESC_FLAGS_SHIFT 20 /* WPL_PKT_CHAINED to WPL_PKT_REFUSED */
#define WPL_DESC_FLAGS_MASK 0xfu
#define WPL_DESC_PORT_SHIFT 24

/* A chained packet's address is that of its first entry; the lengths add up to the packet's. */
struct wpl_segment {
	uint64_t addr;
	uint64_t len;
};

/* What a submitted packet carries beyond one from a port. */
struct wpl_origin {
	uint64_t time_ns;
	uint32_t wire_len;
	uint32_t link;
};

/* The short verdict: the port to leave by, or a drop's reason, or a pointer to the long one. */
#define WPL_BRIEF_DROP 0x4000u
#define WPL_BRIEF_LONG 0x8000u
#define WPL_BRIEF_VALUE 0x3fffu

struct WPL_ALIGNED(16) wpl_verdict {
	uint64_t ports;
	uint32_t line;
	uint32_t len;
	int32_t shift;
	uint32_t job;    /* of a held packet */
	uint32_t strand; /* of a held packet */
	uint16_t reason; /* 0: not dropped */
	uint8_t stage;
	uint8_t flags; /* enum wpl_pkt_flags */
};

/* A packet in the spill area. Its bytes follow, padded to a multiple of 16. */
struct wpl_spill {
	uint64_t ports;
	uint32_t len;
	uint16_t parent; /* index in the burst */
	uint8_t stage;
	uint8_t replaces; /* it is its parent rewritten, not a packet of its own */
};

#define WPL_STAMP_COUNT_BITS 11

/*
 * A burst of so few packets, if it has nothing else to tell, gets its short verdicts in place of
 * its stamp, and this in its status. One write then needs no fence, which would cross the link
 * twice.
 */
#define WPL_GATE_BRIEFS 2u
#define WPL_STATUS_DONE_BRIEFLY 0x102u

/* A burst without packets. Its stamp has WPL_MAX_BURST plus this in place of the count. */
enum wpl_tick {
	WPL_TICK_NONE,
	WPL_TICK_IDLE,
	WPL_TICK_FINAL
};

/* Each burst's status has a cache line of its own: side by side, they halve the rate. */
struct WPL_ALIGNED(128) wpl_burst {
	/*
	 * The list item's status word, and beside it the burst's number and packet count. One
	 * 64-bit read thus tells a team that its burst, and not the last lap's, is ready.
	 */
	union {
		struct {
			uint32_t status;
			uint32_t stamp;
		} half;
		uint64_t both;
	} gate;
	uint64_t generation; /* device address */
	uint64_t time_ns;
	uint64_t first_frame;
	uint64_t bin_bytes; /* of the schedule. 0: arrival order; 1: sorted */
	/* Written by the data path, for each slice. */
	uint32_t spilled[WPL_MAX_SLICES];     /* bytes */
	uint32_t events_head[WPL_MAX_SLICES]; /* its events all lie before this */
	uint32_t again;                       /* a tick has left work */
};

/* ---- Host: events and edits ---- */

#define WPL_EVENT_ALIGN 32u
#define WPL_MAX_EVENT_BYTES (64u * 1024)

/* The body follows. A record may run past the ring's end, into room kept for that. */
struct wpl_event_record {
	uint32_t ready; /* written last; the reader zeroes the record */
	uint32_t body_bytes;
	uint64_t frame;
	uint64_t time_ns;
	uint32_t generation;
	uint16_t stage;
	uint16_t in_port;
};

#define WPL_EDIT_RING 16384u

/* Sixteen aligned bytes that an edit writes to an image. */
struct WPL_ALIGNED(32) wpl_patch {
	uint64_t data[2];
	uint64_t addr;
};

enum wpl_command {
	WPL_RUN,
	WPL_QUIT,
	WPL_ABORT
};

#define WPL_AWAKE_STEP_US 1000u

struct wpl_mailbox {
	/* Written by the host. */
	WPL_ALIGNED(128) uint32_t command;
	uint32_t patches_sent;
	uint32_t patches_whole; /* patches_sent as it was at the end of the last whole edit */
	/* Written by the kernel. */
	WPL_ALIGNED(128) uint32_t running; /* once all its blocks are */
	uint32_t patches_done;
	uint32_t awake_us; /* for which the persistent kernel has had the GPU; it wraps around */
	uint32_t shift_called; /* its number (gpu/errands.cuh); the host clears it */
	struct wpl_patch patches[WPL_EDIT_RING];
};

/* ---- Device ---- */

#define WPL_JOB_KINDS 8u
/* The longest that a slice waits for its lane's jobs to catch up. */
#define WPL_PACE_NS 20000000u

/* Slow work for one packet, done in its strand's order. See jobs.h. */
struct wpl_job {
	struct wpl_pkt pkt; /* without its bytes */
	uint32_t args[8];   /* the module's own */
	/* The frame's own. */
	struct wpl_generation *generation;
	uint32_t state;
	uint32_t next; /* job + 1 */
	uint32_t stage;
	uint16_t path;
	/* The module may set these, if frame->beat_us is not 0. They are below WPL_JOB_KINDS. */
	uint8_t kind;      /* when it defers: jobs of one kind run much the same code */
	uint8_t next_kind; /* in the job: for its successor, should that be of kind 0 */
};

struct wpl_strand {
	uint32_t tail; /* last job + 1, or 0 when idle */
	uint32_t held;
	uint32_t loose; /* jobs that nobody awaits; counted only on a GPU */
};

struct wpl_stage {
	const void *image;
	uint64_t *hits; /* copies of hits_stride counters */
	WPL_FAR(uint8_t) lane_state;
	WPL_FAR(void) shared_state;
	uint64_t lane_state_stride;
	uint32_t hits_stride;
	uint32_t warm_bytes; /* of the image's start, worth having in the cache */
	uint32_t scratch_at;
	uint32_t fast_at;
	uint16_t first_counter;
	uint8_t module;       /* place in the catalog */
	uint8_t strand_table; /* from 1; 0 if it defers nothing */
	bool late;            /* this is the module's second place in the chain */
};

/* A word that teams fight over, alone in its line. */
struct WPL_ALIGNED(128) wpl_hot {
	uint32_t value;
};

/* The chain with one set of images. A reload makes a new one. */
struct wpl_generation {
	uint32_t id;
	uint32_t n_stages;
	uint32_t fetch_bytes;
	uint32_t wants;
	uint32_t n_paths; /* 0: every packet meets every stage */
	struct wpl_stage stages[WPL_MAX_STAGES];
	uint16_t paths[WPL_MAX_PATHS + 1]; /* a bit for each stage; the last is the default */
	struct wpl_hot jobs;               /* not yet finished */
};

/* A module has two turns in each stage; the frame takes the others. */
enum wpl_turn {
	WPL_TURN_FIRST,
	WPL_TURN_SECOND,
	WPL_TURN_POST,
	WPL_TURN_HOLD,
	WPL_N_TURNS
};

#define WPL_MAX_DEPTH 128u
#define WPL_MAX_IN_FLIGHT (WPL_MAX_DEPTH * WPL_MAX_SLICES)

/* See milestone.h. For each place, the number after that of the last slice to pass there. */
struct WPL_ALIGNED(128) wpl_milestone {
	uint32_t passed[WPL_MAX_IN_FLIGHT];
};

/* The changing part of a lane. Positions wrap around. */
struct wpl_lane_state {
	struct wpl_hot claimed;  /* slices that teams have taken */
	struct wpl_hot seen;     /* slices known to have been submitted */
	struct wpl_hot admitted; /* slices past the edit gate */
	struct wpl_hot active;   /* of those, the ones still at work */
	struct wpl_hot turns[WPL_MAX_STAGES][WPL_N_TURNS];
	struct wpl_hot job_cursor;
	struct wpl_hot backlog; /* jobs posted and not finished */
	/* For each kind's ring of ready strands. */
	WPL_ALIGNED(128) uint32_t ready_head[WPL_JOB_KINDS];
	WPL_ALIGNED(128) uint32_t ready_tail[WPL_JOB_KINDS];
	struct wpl_hot events_reserved;
	struct wpl_hot events_head;
	struct wpl_hot events_read; /* a copy of the host's word, perhaps old */
	uint32_t slices_done[WPL_MAX_DEPTH];
	struct wpl_milestone ended; /* the slice reads its views no more */
};

/* The fixed part. Arrays marked [] have `burst_packets` entries for each item of the list. */
struct wpl_lane_view {
	WPL_FAR(struct wpl_lane_state) state;
	struct wpl_burst *bursts;            /* host */
	const struct wpl_desc *const *descs; /* device table of the items' host lists */
	const struct wpl_origin *origins;    /* host []; NULL on ports */
	uint16_t *briefs;                    /* host [] */
	struct wpl_verdict *verdicts;        /* host [] */
	uint8_t *spill;                      /* host; WPL_SPILL_BYTES for each slice */
	uint8_t *events;                     /* host */
	const uint32_t *events_read;         /* host */
	uint32_t *released;                  /* host; a word for each job */
	WPL_FAR(struct wpl_job) jobs;
	uint32_t *ready;
	struct wpl_strand *strands;
	uint32_t index;
};

/* One slice or job in so many is timed: a prime, so as not to keep step with the ticks. */
#define WPL_PROFILE_EVERY 251u
#define WPL_WARP 32u

enum wpl_part {
	WPL_PART_OPEN,
	WPL_PART_FETCH,
	WPL_PART_DECODE,
	WPL_PART_ORDER,
	WPL_PART_VERDICTS,
	WPL_PART_TICKS,
	/* One of each for each stage. */
	WPL_PART_STAGES,
	WPL_PART_WAITS = WPL_PART_STAGES + WPL_MAX_STAGES,
	WPL_PART_JOBS = WPL_PART_WAITS + WPL_MAX_STAGES,
	WPL_N_PARTS = WPL_PART_JOBS + WPL_MAX_STAGES
};

struct wpl_profile_cell {
	uint64_t samples;
	uint64_t ns;
	uint64_t packets;
	uint64_t warps;
};

#define WPL_MAX_SEATS 1024u
#define WPL_MAX_CREWS (WPL_MAX_SEATS / 4)

/* How many of a lane's strands are ready, by kind. For a moment it may be below zero. */
struct WPL_ALIGNED(128) wpl_ready {
	uint32_t counts[WPL_JOB_KINDS];
};

/* What all teams of a device share. */
struct wpl_shared {
	struct wpl_hot quit;
	struct wpl_hot arrived;   /* blocks that are running */
	struct wpl_hot announced; /* the host knows that all are */
	struct wpl_hot gate_closed;
	struct wpl_hot reads_asked; /* bytes */
	struct wpl_hot reads_done;
	struct wpl_ready ready[WPL_MAX_LANES];
	struct wpl_hot shift_begun;          /* the last whose launch has started */
	struct wpl_hot shift;                /* gpu/errands.cuh */
	struct wpl_hot crews[WPL_MAX_CREWS]; /* the kind of each: gpu/crews.cuh */
	struct wpl_hot teams_lent;           /* to jobs, by each lane: gpu/seats.cuh */
	uint32_t seats[WPL_MAX_SEATS];       /* where each block has landed */
};

/* What a launch of the kernel is for. */
enum wpl_errand {
	WPL_ERRAND_PERSIST,
	WPL_ERRAND_BURST, /* a block for each slice of the lane's next burst, which then runs jobs
	                   */
	WPL_ERRAND_JOBS,  /* a shift: gpu/errands.cuh */
	WPL_ERRAND_MAIL   /* one round of patches, or an abort */
};

/* Everything that is fixed at the start: the kernel's argument. */
struct wpl_frame {
	const struct wpl_lane_view *lanes;
	struct wpl_shared *shared;
	struct wpl_mailbox *mailbox;      /* host */
	uint64_t *counters;               /* copies of WPL_MAX_COUNTERS counters */
	struct wpl_profile_cell *profile; /* as many copies of WPL_N_PARTS */
	uint8_t *arenas;                  /* WPL_ARENA_BYTES for each team */
	uint8_t *scratch;                 /* scratch_bytes, then fast_bytes, for each team */
	WPL_FAR(uint8_t) job_data;        /* job_bytes for each job of each lane */
	uint8_t *workers;                 /* worker_bytes for each group */
	/* The cpu engine's way to empty a full event queue, since its reader may be this thread. */
	void (*drain_events)(void *engine);
	void *engine;
	uint64_t deadline_ns; /* the kernel's longest life; 0: none */
	uint64_t hold_after_ns;
	uint64_t hash_key;
	uint32_t n_lanes;
	uint32_t n_teams;    /* that may serve bursts */
	uint32_t n_copies;   /* of each counter */
	uint32_t depth;      /* items in a list; a power of two */
	uint32_t slice_bits; /* a burst has 1 << slice_bits slices */
	uint32_t burst_packets;
	uint32_t n_jobs;      /* in a lane; a power of two */
	uint32_t n_strands;   /* in a table; likewise */
	uint32_t event_bytes; /* in a lane; likewise */
	uint32_t read_window; /* bytes of host reads in flight */
	uint32_t poll_ahead;  /* bursts of a lane whose status is polled at once */
	uint32_t scratch_bytes;
	uint32_t fast_bytes;
	uint32_t job_bytes;
	uint32_t worker_bytes;
	uint32_t first_fast_bytes;  /* of the stage that has the most, which lie first */
	uint32_t shared_fast_bytes; /* those in shared memory; set by the launch */
	uint32_t beat_us;           /* convoy.h */
	uint32_t first_team;        /* of a burst's launch, */
	uint32_t lane;              /* and its lane */
	uint32_t shift;             /* of a launch for jobs */
	uint8_t errand;
	bool ordered;
	bool long_verdicts;
	bool forward_on_fault;
	bool takes_edits;
	bool has_events;
	bool ticks;
	uint8_t peers[WPL_MAX_PORTS];
};

/* Where a packet stands among those of its slice with the same key. See order.h. */
struct wpl_links {
	uint16_t first;
	uint16_t prev;
	uint16_t next;
	uint16_t last;
};

/* A team's working memory: shared memory on the GPU. */
struct wpl_slice {
	struct wpl_pkt pkts[WPL_SLICE];
	WPL_ALIGNED(16) uint32_t keys[WPL_SLICE];
	struct wpl_links links[WPL_SLICE];
	uint16_t order[WPL_SLICE];
	uint16_t paths[WPL_SLICE]; /* if the generation has paths */
	WPL_FAR(struct wpl_generation) generation;
	uint64_t time_ns;
	uint64_t first_frame;
	uint64_t bin_bytes;
	uint32_t number; /* in its lane */
	uint32_t item;   /* of the list */
	uint32_t first;  /* its first packet's index in the burst */
	uint32_t count;
	uint32_t spilled;
	uint32_t tick;
	bool sampled; /* for the profile */
	uint64_t marked_ns;
	uint16_t briefs[WPL_GATE_BRIEFS];
	/* The team's, for all stages. */
	uint8_t *scratch;
	uint8_t *fast; /* on the GPU: the frame's shared_fast_bytes */
	/* Left by a stage for those after it. */
	struct wpl_pkt *views;     /* views.h */
	struct wpl_visits *visits; /* modules/flow/flow.h */
};

/* Before a team's first slice. */
WPL_DP void wpl_slice_init(const struct wpl_frame *frame, struct wpl_slice *slice, uint32_t team)
{
	slice->scratch = frame->scratch + (size_t)team * (frame->scratch_bytes + frame->fast_bytes);
}

#endif
