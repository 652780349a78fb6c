/* The back end, on OpenCL 1.2 */
#include <stdlib.h>
#include "device/backend.h"
#include "device/program.h"

#define MOST_PLATFORMS 16
#define MOST_DEVICES   64

struct MICQueue_ {
  cl_context       context;
  cl_command_queue commands;
  cl_program       program;
  cl_kernel        kernel[MIC_KERNELS];
  cl_event         read;
};

static const char *const names[MIC_KERNELS] = {
    [MIC_KERNEL_MULTIPLY] = "Multiply", [MIC_KERNEL_UPDATE] = "Update", [MIC_KERNEL_QUOTIENT] = "Quotient",
    [MIC_KERNEL_STEP] = "Step",         [MIC_KERNEL_GATHER] = "Gather", [MIC_KERNEL_SCATTER] = "Scatter",
    [MIC_KERNEL_DOTS] = "Dots",         [MIC_KERNEL_TOTAL] = "Total",   [MIC_KERNEL_COMBINE] = "Combine",
    [MIC_KERNEL_DIVIDE] = "Divide",     [MIC_KERNEL_ABSORB] = "Absorb"};

static int FindDevices(cl_device_id device[MOST_DEVICES])
{
  cl_platform_id platform[MOST_PLATFORMS];
  cl_uint        platforms = 0, count = 0;

  if (clGetPlatformIDs(MOST_PLATFORMS, platform, &platforms)) return 0;
  for (cl_uint p = 0; p < platforms && p < MOST_PLATFORMS && count < MOST_DEVICES; p++) {
    cl_uint found = 0;

    if (!clGetDeviceIDs(platform[p], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count, device + count, &found)) count += found;
  }
  return count < MOST_DEVICES ? (int)count : MOST_DEVICES;
}

static MICDeviceFacts Describe(cl_device_id device)
{
  MICDeviceFacts      facts   = {.name = ""};
  cl_device_type      type    = 0;
  cl_device_fp_config doubles = 0;
  cl_ulong            memory = 0, largest = 0;
  size_t              group    = 0;
  cl_bool             unified  = CL_FALSE;
  cl_platform_id      platform = NULL;

  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof facts.name - 1, facts.name, NULL);
  clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
  clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
  clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL);
  clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
  clGetDeviceInfo(device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL);
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
  facts.driver   = platform;
  facts.discrete = !unified;
  facts.gpu      = type & CL_DEVICE_TYPE_GPU;
  facts.cpu      = type & CL_DEVICE_TYPE_CPU;
  facts.memory   = (double)memory;
  facts.largest  = (double)largest;
  if (!doubles) facts.lack = "no double precision";
  else if (group < MIC_GROUP) facts.lack = "too small work groups";
  return facts;
}

static int List(int room, MICDeviceFacts facts[])
{
  cl_device_id device[MOST_DEVICES];
  const int    found = FindDevices(device), count = found < room ? found : room;

  for (int k = 0; k < count; k++) facts[k] = Describe(device[k]);
  return count;
}

static void Close(MICQueue queue)
{
  if (!queue) return;
  if (queue->commands) clFinish(queue->commands);
  if (queue->read) clReleaseEvent(queue->read);
  for (int k = 0; k < MIC_KERNELS; k++)
    if (queue->kernel[k]) clReleaseKernel(queue->kernel[k]);
  if (queue->program) clReleaseProgram(queue->program);
  if (queue->commands) clReleaseCommandQueue(queue->commands);
  if (queue->context) clReleaseContext(queue->context);
  free(queue);
}

static int Open(int number, MICQueue *result, bool *cached, char log[], size_t room)
{
  cl_device_id device[MOST_DEVICES];
  cl_int       error;

  if (number >= FindDevices(device)) return CL_DEVICE_NOT_FOUND;
  MICQueue queue = calloc(1, sizeof *queue);

  if (!queue) return CL_OUT_OF_HOST_MEMORY;
  queue->context = clCreateContext(NULL, 1, &device[number], NULL, NULL, &error);
  if (!error) queue->commands = clCreateCommandQueue(queue->context, device[number], 0, &error);
  if (!error) error = MICProgramCreate(queue->context, device[number], &queue->program, cached, log, room);
  for (int k = 0; k < MIC_KERNELS && !error; k++) queue->kernel[k] = clCreateKernel(queue->program, names[k], &error);
  if (error) Close(queue);
  else *result = queue;
  return error;
}

static size_t Offset(MICSpan span)
{
  return (size_t)span.at * sizeof(cl_double);
}

static int Zero(MICQueue queue, MICSpan span, size_t bytes)
{
  const cl_double zero = 0;

  return clEnqueueFillBuffer(queue->commands, span.buffer, &zero, sizeof zero, Offset(span), bytes, 0, NULL, NULL);
}

static void Release(void *buffer)
{
  clReleaseMemObject(buffer);
}

/* Drivers take the memory only at its first use */
static int Allocate(MICQueue queue, size_t bytes, void **buffer)
{
  cl_int error;
  cl_mem memory = clCreateBuffer(queue->context, CL_MEM_READ_WRITE, bytes + sizeof(cl_double), NULL, &error);

  if (error) return error;
  error = Zero(queue, (MICSpan){memory, 0}, sizeof(cl_double));
  if (!error) error = clFinish(queue->commands);
  if (error) Release(memory);
  else *buffer = memory;
  return error;
}

static int Copy(MICQueue queue, MICSpan from, MICSpan to, size_t bytes)
{
  return clEnqueueCopyBuffer(queue->commands, from.buffer, to.buffer, Offset(from), Offset(to), bytes, 0, NULL, NULL);
}

static int Write(MICQueue queue, MICSpan span, size_t bytes, const void *from)
{
  return clEnqueueWriteBuffer(queue->commands, span.buffer, CL_TRUE, Offset(span), bytes, from, 0, NULL, NULL);
}

static int ReadBegin(MICQueue queue, MICSpan span, size_t bytes, void *to)
{
  return clEnqueueReadBuffer(queue->commands, span.buffer, CL_FALSE, Offset(span), bytes, to, 0, NULL, &queue->read);
}

static int ReadEnd(MICQueue queue)
{
  const cl_int error = clWaitForEvents(1, &queue->read);

  clReleaseEvent(queue->read);
  queue->read = NULL;
  return error;
}

/* An absent span has a negative start, in the last buffer that is there. With a null pointer, the masked loads that
   compilers for a CPU make of a condition take a hundred times as long. */
static int Launch(MICQueue queue, MICKernelName name, size_t groups, const MICLaunch *scalars, int spans,
                  const MICSpan span[])
{
  const size_t group = MIC_GROUP, items = groups * group;
  cl_kernel    kernel = queue->kernel[name];
  cl_int       error  = clSetKernelArg(kernel, 0, sizeof *scalars, scalars);

  cl_mem last = NULL;

  for (int k = 0; k < spans; k++) last = span[k].buffer ? span[k].buffer : last;
  for (int k = 0; k < spans && !error; k++) {
    const cl_long at = span[k].buffer ? span[k].at : -1;

    error = clSetKernelArg(kernel, 1 + 2 * k, sizeof(cl_mem), span[k].buffer ? &span[k].buffer : (void *)&last);
    if (!error) error = clSetKernelArg(kernel, 2 + 2 * k, sizeof at, &at);
  }
  if (!error) error = clEnqueueNDRangeKernel(queue->commands, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
  return error ? error : clFlush(queue->commands); /* so that it runs while the host goes on */
}

__attribute__((visibility("default"))) const MICBackend PetscMICBackend = {.list      = List,
                                                                           .open      = Open,
                                                                           .close     = Close,
                                                                           .allocate  = Allocate,
                                                                           .release   = Release,
                                                                           .zero      = Zero,
                                                                           .copy      = Copy,
                                                                           .write     = Write,
                                                                           .readBegin = ReadBegin,
                                                                           .readEnd   = ReadEnd,
                                                                           .launch    = Launch};
