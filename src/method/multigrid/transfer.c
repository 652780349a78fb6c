#include "method/multigrid/transfer.h"

extern const MICTransfer MICConstantTransfer, MICModalTransfer;

/* The best first. Together they take any modes. */
static const MICTransfer *const transfers[] = {&MICConstantTransfer, &MICModalTransfer};

const MICTransfer *MICTransferFor(const MICModes *modes)
{
  const MICTransfer *const *transfer = transfers;

  while (!(*transfer)->suits(modes)) transfer++;
  return *transfer;
}
