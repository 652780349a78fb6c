/* The back end is a library of its own, so that a program that asks for no device needs no OpenCL */
#include "dist/offload/device.h"
#include <dlfcn.h>
#include "dist/threads.h"

#define BACKEND                                                                                                        \
  "libpetscmic_opencl.so." PetscStringize(PETSCMIC_VERSION_MAJOR) "." PetscStringize(                                  \
      PETSCMIC_VERSION_MINOR) "." PetscStringize(PETSCMIC_VERSION_SUBMINOR)
#define MOST_DEVICES 64
#define TEXT         1024

PetscLogEvent     MIC_ToDevice, MIC_ToHost;
const char *const MatMICCSRDevices[] = {"none", "gpu", "cpu", "MatMICCSRDevice", "MAT_MICCSR_DEVICE_", NULL};
double            MICDeviceShare     = 0.9; /* the rest is for the driver, and a display */

struct MICDevice_ {
  MICQueue        queue; /* NULL until it is open */
  MICDeviceFacts  facts;
  double          room; /* this rank's part of its memory */
  void           *scratch[MIC_SCRATCHES];
  size_t          reading; /* bytes */
  MICDeviceCounts counts;
};

static const MICBackend *backend;
static struct MICDevice_ devices[MAT_MICCSR_DEVICE_CPU + 1];

/* A level of TSQR leaves at most an eighth of the factors that it was given */
static const size_t scratchBytes[MIC_SCRATCHES] = {
    [MIC_SCRATCH_PARTS]       = sizeof(double) * MIC_MOST_SUMS * MIC_MOST_GROUPS,
    [MIC_SCRATCH_SUMS]        = sizeof(double) * MIC_MOST_SUMS,
    [MIC_SCRATCH_STACK]       = sizeof(double) * MIC_MOST_COLUMNS * MIC_MOST_COLUMNS * MIC_MOST_STACKED,
    [MIC_SCRATCH_SHORT_STACK] = sizeof(double) * MIC_MOST_COLUMNS * MIC_MOST_COLUMNS * MIC_MOST_STACKED / 8};

#define CallBackend(device, call)                                                                                      \
  do {                                                                                                                 \
    const int code = backend->call;                                                                                    \
    PetscCheck(!code, PETSC_COMM_SELF, PETSC_ERR_LIB, "OpenCL failed with code %d on %s", code, (device)->facts.name); \
  } while (0)

void *MICDeviceAllocate(MICDevice device, size_t bytes)
{
  void *buffer;

  if ((double)bytes >= device->facts.largest || device->counts.memory + (double)bytes > MICDeviceShare * device->room)
    return NULL;
  if (backend->allocate(device->queue, bytes, &buffer)) return NULL;
  device->counts.memory += (double)bytes;
  device->counts.allocations++;
  return buffer;
}

void MICDeviceFree(MICDevice device, void *buffer, size_t bytes)
{
  if (!buffer) return;
  backend->release(buffer);
  device->counts.memory -= (double)bytes;
}

static void Close(MICDevice device)
{
  for (int k = 0; k < MIC_SCRATCHES; k++) MICDeviceFree(device, device->scratch[k], scratchBytes[k]);
  if (device->queue) backend->close(device->queue);
  *device = (struct MICDevice_){0};
}

void MICDevicesClose(void)
{
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(devices); k++) Close(&devices[k]);
}

static void SayWhatWasFound(int count, const MICDeviceFacts facts[], char failure[TEXT])
{
  int length = snprintf(failure, TEXT, "there is no such OpenCL device. Found:%s",
                        count ? "" : " none; install the driver of one");

  for (const MICDeviceFacts *f = facts; f < facts + count && length < TEXT; f++)
    length += snprintf(failure + length, (size_t)(TEXT - length), "%s %s (%s%s%s)", f > facts ? "," : "", f->name,
                       f->gpu   ? "gpu"
                       : f->cpu ? "cpu"
                                : "another kind",
                       f->lack ? ", with " : "", f->lack ? f->lack : "");
}

static bool IsOfKind(const MICDeviceFacts *facts, MatMICCSRDevice kind)
{
  return !facts->lack && (kind == MAT_MICCSR_DEVICE_GPU ? facts->gpu : facts->cpu);
}

/* The ranks of a node take its devices in turn: discrete ones if there are any, and those of one driver, since two may
   list the same card. Returns the number of this rank's, or -1. */
static int Choose(MatMICCSRDevice kind, int count, const MICDeviceFacts facts[])
{
  const MICDeviceFacts *best = NULL;
  int                   fit[MOST_DEVICES], fits = 0;

  for (const MICDeviceFacts *f = facts; f < facts + count; f++)
    if (IsOfKind(f, kind) && (!best || f->discrete > best->discrete)) best = f;
  for (int k = 0; best && k < count; k++)
    if (IsOfKind(&facts[k], kind) && facts[k].discrete == best->discrete && facts[k].driver == best->driver)
      fit[fits++] = k;
  return fits ? fit[MICLocalRank() % fits] : -1;
}

/* Leaves the text empty, or says why the device is not open */
static void Open(MatMICCSRDevice kind, MICDevice device, bool *cached, char failure[TEXT])
{
  void *library       = backend ? NULL : dlopen(BACKEND, RTLD_NOW);
  char  log[TEXT / 2] = "";

  if (library) backend = dlsym(library, MIC_BACKEND_SYMBOL);
  if (!backend) {
    (void)snprintf(failure, TEXT,
                   "the back end did not load (%s). Install OpenCL's headers and loader, and build petscmic again",
                   dlerror());
    return;
  }
  MICDeviceFacts facts[MOST_DEVICES];
  const int      count = backend->list(MOST_DEVICES, facts), number = Choose(kind, count, facts);

  if (number < 0) {
    SayWhatWasFound(count, facts, failure);
    return;
  }
  /* A launcher may show each rank a card of its own, so only its driver knows who shares one, and refuses when it is
   * full */
  device->facts  = facts[number];
  device->room   = device->facts.memory / (device->facts.discrete ? 1 : (double)PetscMax(1, MICLocalRanks()));
  const int code = backend->open(number, &device->queue, cached, log, sizeof log);

  if (code) (void)snprintf(failure, TEXT, "OpenCL failed with code %d on %s. %s", code, device->facts.name, log);
  for (int k = 0; k < MIC_SCRATCHES && !failure[0]; k++) {
    device->scratch[k] = MICDeviceAllocate(device, scratchBytes[k]);
    if (!device->scratch[k]) (void)snprintf(failure, TEXT, "%s has no memory left", device->facts.name);
  }
  if (failure[0]) Close(device);
}

PetscErrorCode MICDeviceGet(MPI_Comm comm, MatMICCSRDevice kind, MICDevice *device)
{
  char        failure[TEXT] = "";
  bool        cached        = false;
  PetscMPIInt rank, first;

  PetscFunctionBegin;
  *device = &devices[kind];
  if (!(*device)->queue) {
    PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF)); /* for the compiler, and the driver's threads, which inherit that */
    Open(kind, *device, &cached, failure);
    PetscCall(PetscFPTrapPop());
    if (!failure[0])
      PetscCall(PetscInfo(NULL, "Opened %s, with kernels from the %s\n", (*device)->facts.name,
                          cached ? "cache" : "compiler"));
  }
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  first = failure[0] ? rank : INT_MAX;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm));
  if (first == INT_MAX) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(failure, TEXT, MPI_CHAR, first, comm));
  SETERRQ(comm, PETSC_ERR_SUP_SYS, "-mat_miccsr_device %s, on rank %d: %s", MatMICCSRDevices[kind], first, failure);
}

const char *MICDeviceName(MICDevice device)
{
  return device->facts.name;
}

double MICDeviceRoom(MICDevice device)
{
  return device->room;
}

MICDeviceCounts MICDeviceCountsOf(MICDevice device)
{
  return device->counts;
}

MICSpan MICDeviceScratch(MICDevice device, MICScratch which)
{
  return (MICSpan){device->scratch[which], 0};
}

/* The log has no column for such bytes, so the event shows them as a message. It counts both ends of one, and is the
   only one to see it. */
static PetscErrorCode EndTransfer(PetscLogEvent event, size_t bytes)
{
  PetscFunctionBegin;
  MICLogMessages(2, 2 * (PetscLogDouble)bytes);
  PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));
  MICLogMessages(-2, -2 * (PetscLogDouble)bytes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceZero(MICDevice device, MICSpan span, size_t bytes)
{
  PetscFunctionBegin;
  CallBackend(device, zero(device->queue, span, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceCopy(MICDevice device, MICSpan from, MICSpan to, size_t bytes)
{
  PetscFunctionBegin;
  CallBackend(device, copy(device->queue, from, to, bytes));
  device->counts.traffic += 2 * (double)bytes;
  device->counts.launches++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceWrite(MICDevice device, MICSpan span, size_t bytes, const void *from)
{
  PetscFunctionBegin;
  if (!bytes) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscLogEventBegin(MIC_ToDevice, 0, 0, 0, 0));
  CallBackend(device, write(device->queue, span, bytes, from));
  device->counts.up += (double)bytes;
  PetscCall(EndTransfer(MIC_ToDevice, bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceReadBegin(MICDevice device, MICSpan span, size_t bytes, void *to)
{
  PetscFunctionBegin;
  CallBackend(device, readBegin(device->queue, span, bytes, to));
  device->reading = bytes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceReadEnd(MICDevice device)
{
  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(MIC_ToHost, 0, 0, 0, 0));
  CallBackend(device, readEnd(device->queue));
  device->counts.down += (double)device->reading;
  device->counts.waits++;
  PetscCall(EndTransfer(MIC_ToHost, device->reading));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceRead(MICDevice device, MICSpan span, size_t bytes, void *to)
{
  PetscFunctionBegin;
  PetscCall(MICDeviceReadBegin(device, span, bytes, to));
  PetscCall(MICDeviceReadEnd(device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MICDeviceLaunch(MICDevice device, MICKernelName kernel, size_t groups, MICLaunch scalars, int spans,
                               const MICSpan span[], double bytes)
{
  PetscFunctionBegin;
  if (!groups) PetscFunctionReturn(PETSC_SUCCESS);
  CallBackend(device, launch(device->queue, kernel, groups, &scalars, spans, span));
  device->counts.traffic += bytes;
  device->counts.launches++;
  PetscFunctionReturn(PETSC_SUCCESS);
}
