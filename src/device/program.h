/* The kernels as a program of one device */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdbool.h>

/* The program may be set even after a failure */
cl_int MICProgramCreate(cl_context, cl_device_id, cl_program *, bool *cached, char log[], size_t room);
