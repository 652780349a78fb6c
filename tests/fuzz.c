/* libFuzzer's target: any bytes give well-formed rows or a message */
#include <archive.h>
#include "../examples/support/market.h"

static bool WellFormed(const Market *m)
{
  for (PetscInt i = 0; i < m->rows; i++)
    for (PetscInt k = m->start[i]; k < m->start[i + 1]; k++)
      if (m->col[k] < 0 || m->col[k] >= m->cols || (k > m->start[i] && m->col[k] <= m->col[k - 1])) return false;
  return !m->start[0] && !m->error[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
  struct archive *archive = MarketArchive();
  Market          m;

  archive_read_open_memory(archive, data, size);
  if (MarketRead(archive, size % 8 ? MARKET_ANY_SHAPE : 2, &m) ? !WellFormed(&m) : !m.error[0]) abort();
  MarketFree(&m);
  archive_read_free(archive);
  return 0;
}
