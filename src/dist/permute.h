/* Renumbers each rank's rows and columns among themselves */
#pragma once

#include "dist/rows.h"
#include "kernels/order/order.h"

PetscErrorCode MICRowsPermute(const MICRows *square, const MICOrder *, int threads, MICRows *); /* collective */
