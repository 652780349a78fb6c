/* What this rank has asked of MPI, by whichever library. Linking counts.c is enough to have it counted. */
#pragma once

/* A wait is a call that blocks on at least one message. An all-to-all also counts as a collective. */
enum { MESSAGES, BYTES, WAITS, COLLECTIVES, ALL_TO_ALLS, COUNTS };

extern double counts[COUNTS];
