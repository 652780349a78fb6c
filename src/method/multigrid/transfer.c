#include "method/multigrid/transfer.h"

extern const MICTransfer MICConstantTransfer, MICModalTransfer;

/* The best first. The last takes what is left. */
static const MICTransfer *const transfers[] = {&MICConstantTransfer, &MICModalTransfer};

const MICTransfer *MICTransferFor(const MICModes *modes)
{
  const size_t last = PETSC_STATIC_ARRAY_LENGTH(transfers) - 1;

  for (size_t k = 0; k < last; k++)
    if (transfers[k]->suits(modes)) return transfers[k];
  return transfers[last];
}
