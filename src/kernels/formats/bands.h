/* Storage for the values of the diagonals format */
#pragma once

#include "kernels/formats/packed.h"

/* Returns the bytes that the bands take, and places them in storage unless that is NULL */
size_t MICBandsLayOut(MICPacked *, char *storage);
