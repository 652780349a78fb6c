#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include "dist/room.h"
#include "dist/threads.h"

#define SHARE       0.5 /* of a limit: the rest is the program's */
#define OF_THE_FREE 0.9 /* which leaves a little for vectors, and for others */
#define LINE        4096

/* The number after the key at the start of a line, or else NaN, which fmin() and fmax() pass over */
static double Read(const char folder[], const char name[], const char key[])
{
  char   line[2 * LINE], *end;
  double number = NAN;

  (void)snprintf(line, sizeof line, "%s/%s", folder, name);
  FILE *file = fopen(line, "r");

  if (!file) return NAN;
  while (isnan(number) && fgets(line, sizeof line, file)) {
    if (strncmp(line, key, strlen(key)) != 0) continue;
    number = strtod(line + strlen(key), &end);
    if (end == line + strlen(key)) number = NAN;
  }
  (void)fclose(file);
  return number;
}

static double Room(double limit, double used)
{
  return fmin(SHARE * limit, OF_THE_FREE * (limit - used));
}

/* Every group above this one limits it too. Cached files do not count as used, since they make way. */
static double GroupRoom(const char root[], const char mount[], const char group[], const char limit[],
                        const char used[])
{
  char   folder[LINE];
  double room = HUGE_VAL;

  (void)snprintf(folder, sizeof folder, "%s%s%s", root, mount, group);
  while (strlen(folder) >= strlen(root) + strlen(mount)) {
    room                  = fmin(room, Room(Read(folder, limit, ""), Read(folder, "memory.stat", used)));
    *strrchr(folder, '/') = 0;
  }
  return room;
}

double MICNodeRoom(const char root[])
{
  const double whole = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
  double       room  = Room(whole, whole - 1024 * Read(root, "proc/meminfo", "MemAvailable:"));
  char         line[LINE];

  (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
  FILE *groups = fopen(line, "r");

  if (!groups) return room;
  while (fgets(line, sizeof line, groups)) {
    line[strcspn(line, "\n")] = 0;
    const char *group = strchr(line, '/'), *memory = strstr(line, "memory");

    if (!group) continue;
    if (!strncmp(line, "0::", 3)) room = fmin(room, GroupRoom(root, "/sys/fs/cgroup", group, "memory.max", "anon "));
    else if (memory && memory < group)
      room = fmin(room, GroupRoom(root, "/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", "total_rss "));
  }
  (void)fclose(groups);
  return fmax(0, room);
}

static double LimitRoom(int resource, const char used[])
{
  struct rlimit limit;

  if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY) return HUGE_VAL;
  return Room((double)limit.rlim_cur, 1024 * Read("/proc/self", "status", used));
}

double MICProcessRoom(void)
{
  return fmax(0, fmin(LimitRoom(RLIMIT_AS, "VmSize:"), LimitRoom(RLIMIT_DATA, "VmData:")));
}

double MICRankRoom(void)
{
  return fmin(MICProcessRoom(), MICNodeRoom("") / MICNodeRanks());
}

double MICNodeRanks(void)
{
  return MICLocalRanks() > 0 ? (double)MICLocalRanks() : PetscGlobalSize;
}
