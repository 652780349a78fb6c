/* How much more memory may be taken, in bytes. A limit that cannot be read counts as none. */
#pragma once

/* Half of what the node or its control group has, and no more than is free there. The root, as a rule empty, is put
   before /proc and /sys. */
double MICNodeRoom(const char root[]);
/* What ulimit leaves this process */
double MICProcessRoom(void);
double MICNodeRanks(void); /* as the launcher tells, and else all */
double MICRankRoom(void);  /* the lesser of the process's room and of its even share of the node's */
