/* The limits of a sparse inverse. docs/reference.md states them. */
#pragma once

/* Of the closed sum, whose dense systems live in fixed arrays */
#define MOST_FILL  512
#define MOST_DEPTH 64
/* Of the series, whose tasks recurse */
#define MOST_SERIES_DEPTH 1000

/* Each is a floor, which is some seconds or megabytes, plus a term linear in the entries of the matrix */
#define MOST_ENTRIES(entries) (1e7 + 30 * (double)(entries))
#define MOST_WORK(entries)    (1e11 + 1e4 * (double)(entries))
#define MOST_TASKS(entries)   (1e9 + 1e3 * (double)(entries))

/* Walks end at a row so many times the mean length, if it is at least so long. Through it they would reach all rows. */
#define HUB       50
#define LEAST_HUB 1000
