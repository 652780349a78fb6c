/*
  Binaries are kept in the user's cache folder, under a hash of the source, the device and its driver. A file starts
  with a hash of the rest, since drivers trust what they are given. Whatever is amiss there only costs a compilation.
*/
#define _POSIX_C_SOURCE 200809L
#include "device/program.h"
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OPTIONS "-cl-std=CL1.2"

extern const char MICKernelSource[]; /* which the makefile makes of the .cl files */

/* FNV-1a */
static uint64_t Hash(const void *data, size_t bytes, uint64_t hash)
{
  for (size_t k = 0; k < bytes; k++) hash = (hash ^ ((const unsigned char *)data)[k]) * 0x100000001b3u;
  return hash;
}

static uint64_t Key(cl_device_id device)
{
  const cl_device_info facts[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION};
  uint64_t             key     = Hash(MICKernelSource, strlen(MICKernelSource), 1);

  for (size_t k = 0; k < sizeof facts / sizeof *facts; k++) {
    char text[1024] = "";

    clGetDeviceInfo(device, facts[k], sizeof text - 1, text, NULL);
    key = Hash(text, strlen(text), key);
  }
  return key;
}

/* Makes the folders on the way. Returns false if the user has no such place. */
static bool FindFile(uint64_t key, char path[PATH_MAX])
{
  const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  const bool  named = cache && *cache;

  if (!named && !home) return false;
  if (snprintf(path, PATH_MAX, "%s%s/petscmic/%016llx", named ? cache : home, named ? "" : "/.cache",
               (unsigned long long)key) >= PATH_MAX)
    return false;
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  return true;
}

static cl_program Load(cl_context context, cl_device_id device, const char path[], uint64_t key)
{
  FILE       *file    = fopen(path, "rb");
  cl_program  program = NULL;
  struct stat about;
  uint64_t    hash;

  if (!file) return NULL;
  if (!fstat(fileno(file), &about) && fread(&hash, sizeof hash, 1, file) == 1) {
    const size_t   bytes  = (size_t)about.st_size - sizeof hash;
    unsigned char *binary = malloc(bytes + 1);

    if (binary && fread(binary, bytes, 1, file) == 1 && Hash(binary, bytes, key) == hash)
      program = clCreateProgramWithBinary(context, 1, &device, &bytes, (const unsigned char **)&binary, NULL, NULL);
    free(binary);
  }
  (void)fclose(file);
  if (!program || !clBuildProgram(program, 1, &device, OPTIONS, NULL, NULL)) return program;
  clReleaseProgram(program);
  return NULL;
}

/* Other ranks may be reading or writing it, so it appears whole or not at all */
static void Write(const char path[], uint64_t hash, const unsigned char binary[], size_t bytes)
{
  char draft[PATH_MAX + 8];

  (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  const int file = mkstemp(draft);

  if (file < 0) return;
  const bool whole = write(file, &hash, sizeof hash) == sizeof hash && write(file, binary, bytes) == (ssize_t)bytes;

  if (close(file) || !whole || rename(draft, path)) unlink(draft);
}

static void Save(cl_program program, const char path[], uint64_t key)
{
  size_t bytes = 0;

  clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL);
  unsigned char *binary = bytes ? malloc(bytes) : NULL;

  if (binary && !clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL))
    Write(path, Hash(binary, bytes, key), binary, bytes);
  free(binary);
}

static void ReadLog(cl_program program, cl_device_id device, char log[], size_t room)
{
  size_t bytes = 0;

  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
  char *whole = calloc(bytes + 1, 1);

  if (whole && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, whole, NULL))
    (void)snprintf(log, room, "%s", whole);
  free(whole);
}

cl_int MICProgramCreate(cl_context context, cl_device_id device, cl_program *program, bool *cached, char log[],
                        size_t room)
{
  const char    *source = MICKernelSource;
  const uint64_t key    = Key(device);
  char           path[PATH_MAX];
  const bool     keeps = FindFile(key, path);
  cl_int         error;

  *program = keeps ? Load(context, device, path, key) : NULL;
  *cached  = *program;
  if (*cached) return CL_SUCCESS;
  *program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
  if (error) return error;
  error = clBuildProgram(*program, 1, &device, OPTIONS, NULL, NULL);
  if (error) ReadLog(*program, device, log, room);
  else if (keeps) Save(*program, path, key);
  return error;
}
