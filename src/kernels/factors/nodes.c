/*
  Where rows depend on the ones just before them, up to eight form a node with the union of their patterns. With T the
  node's own triangle and E its other entries, z = (I - T)^-1 (D y + E z). The inverse is multiplied in when packing,
  so a node is one dense block over its own entries of y and some of z, and nothing in it waits for anything else.
*/
#include "kernels/factors/nodes.h"

typedef struct {
  const PetscInt *col;
  PetscInt        count;
} Columns;

/* Those of row i that come before row lead in the sweep */
static inline Columns Before(const MICTriangle *T, PetscInt i, PetscInt lead, bool backward)
{
  PetscInt begin = T->begin[i], end = T->end[i];

  while (backward && begin < end && T->col[begin] <= lead) begin++;
  while (!backward && begin < end && T->col[end - 1] >= lead) end--;
  return (Columns){T->col + begin, end - begin};
}

/* How many rows from lead on have its columns, apart from each other */
static int CountAlike(const MICTriangle *T, PetscInt lead, PetscInt most, bool backward)
{
  const Columns own  = Before(T, lead, lead, backward);
  int           rows = 1;

  for (; rows < most; rows++) {
    const Columns next = Before(T, backward ? lead - rows : lead + rows, lead, backward);

    if (next.count != own.count ||
        (own.count && (*next.col != *own.col || memcmp(next.col, own.col, (size_t)own.count * sizeof *own.col) != 0)))
      break;
  }
  return rows;
}

/* The node that is being made. Its columns have its stamp in the marks. */
typedef struct {
  PetscInt lead, steps;
  int      rows;
  int32_t *list;
} Node;

/* Lists the columns that are new to the node after its own, with the nearest last, and returns how many there are then
 */
static inline PetscInt Unite(const Node *node, Columns c, bool backward, const int32_t mark[])
{
  PetscInt steps = node->steps;

  for (PetscInt k = 0; k < c.count; k++) {
    const int32_t j = (int32_t)c.col[backward ? c.count - 1 - k : k];

    node->list[steps] = j;
    steps += mark[j] != node->lead + 1;
  }
  return steps;
}

/* The kernel takes columns in pairs, so one may come twice */
static double Close(Node *node, MICSweep *sweep)
{
  if (node->steps % 2) node->list[node->steps] = node->list[node->steps - 1];
  node->steps += node->steps % 2;
  sweep->unit[sweep->units++] = (MICUnit){(int32_t)(sweep->backward ? node->lead - node->rows + 1 : node->lead),
                                          (uint32_t)node->steps, (uint32_t)node->rows, false};
  node->list += node->steps;
  return MICUnitCost(false, node->rows, node->steps);
}

double MICNodesPlan(const MICTriangle *T, PetscInt first, PetscInt count, int32_t mark[], int32_t list[],
                    MICSweep *sweep)
{
  const bool backward = sweep->backward;
  Node       node     = {.lead = first, .list = list};
  double     cost     = 0;

  for (PetscInt done = 0; done < count;) {
    const PetscInt i    = backward ? first - done : first + done;
    const int      rows = CountAlike(T, i, PetscMin(MIC_LANES, count - done), backward);
    const double apart  = MICUnitCost(false, node.rows, node.steps) + MICUnitCost(false, rows, MICTriangleLength(T, i));
    PetscInt     steps  = Unite(&node, Before(T, i, node.lead, backward), backward, mark);

    if (node.rows + rows > MIC_LANES || MICUnitCost(false, node.rows + rows, steps) > apart) {
      cost += Close(&node, sweep);
      node  = (Node){.lead = i, .list = node.list};
      steps = Unite(&node, Before(T, i, i, backward), backward, mark);
    }
    for (; node.steps < steps; node.steps++) mark[node.list[node.steps]] = (int32_t)node.lead + 1;
    node.rows += rows;
    done += rows;
  }
  return cost + Close(&node, sweep);
}

void MICNodesIndex(const int32_t list[], const MICSweep *sweep, const MICSweepTask *task)
{
  size_t at = task->index;

  for (const MICUnit *unit = sweep->unit + task->unit; unit < sweep->unit + task[1].unit; unit++) {
    const int32_t base = MICUnitBase(*unit, sweep->backward, sweep->far);

    for (const size_t end = at + unit->steps; at < end; at++)
      MICIndexSet(sweep->index, at, sweep->far, list[at] - base);
  }
}

/* Row r of the block: its own entries, and the rows before it times their entries of T */
static void SolveRow(const MICTriangle *T, PetscScalar diagonal, MICUnit unit, int r, const int32_t slot[],
                     PetscScalar dense[])
{
  const ptrdiff_t   width   = unit.rows + unit.steps;
  const PetscInt    i       = unit.first + r;
  const PetscScalar scale   = MICTriangleScale(T, i);
  PetscScalar *restrict row = dense + r * width;
  PetscScalar own[MIC_LANES];

  for (PetscInt k = T->begin[i], end = T->end[i]; k < end; k++) row[slot[T->col[k]]] = scale * T->val[k];
  for (int c = 0; c < unit.rows; c++) {
    own[c] = row[c];
    row[c] = c == r ? diagonal : 0;
  }
  for (int c = 0; c < unit.rows; c++)
    for (ptrdiff_t k = 0, end = own[c] != 0 ? width : 0; k < end; k++) row[k] += own[c] * dense[c * width + k];
}

MIC_INLINE void StoreByColumns(const PetscScalar dense[], int rows, ptrdiff_t width, void *value, bool narrow)
{
  for (int r = 0; r < rows; r++)
#pragma GCC unroll 2
    for (ptrdiff_t k = 0; k < width; k++) MICValueSet(value, k * rows + r, narrow, dense[r * width + k]);
}

void MICNodesFill(const MICTriangle *T, const PetscScalar diagonal[], const MICSweep *sweep, const MICSweepTask *task,
                  int32_t slot[], PetscScalar dense[])
{
  char  *value = (char *)sweep->value + task->value * MICValueSize(sweep->narrow);
  size_t at    = task->index;

  for (const MICUnit *unit = sweep->unit + task->unit; unit < sweep->unit + task[1].unit; unit++) {
    const int     rows = unit->rows, width = rows + (int)unit->steps;
    const int32_t base = MICUnitBase(*unit, sweep->backward, sweep->far);

    for (int c = 0; c < rows; c++) slot[unit->first + c] = c;
    for (int c = rows; c < width; c++) slot[base + MICIndexGet(sweep->index, (ptrdiff_t)at++, sweep->far)] = c;
    memset(dense, 0, (size_t)rows * (size_t)width * sizeof *dense);
    for (int turn = 0; turn < rows; turn++) {
      const int r = sweep->backward ? rows - 1 - turn : turn;

      SolveRow(T, diagonal ? diagonal[unit->first + r] : 1, *unit, r, slot, dense);
    }
    if (sweep->narrow) StoreByColumns(dense, rows, width, value, true);
    else StoreByColumns(dense, rows, width, value, false);
    value += MICUnitValues(sweep, *unit) * MICValueSize(sweep->narrow);
  }
}
