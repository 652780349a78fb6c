/* Products of MATMICCSR with vectors */
#pragma once

#include "compat.h"

void MatMICCSRSetProducts(struct _MatOps *);
