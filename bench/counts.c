/* Through MPI's profiling interface: these definitions come before the library's, and call it by its other names */
#include "counts.h"
#include <mpi.h>

#define MOST_KEPT 65536

double counts[COUNTS];

/* The persistent sends, which are counted when they start */
static struct {
  MPI_Request request;
  double      bytes;
} kept[MOST_KEPT];
static int keeps;

static double Bytes(int count, MPI_Datatype datatype)
{
  int size;

  PMPI_Type_size(datatype, &size);
  return (double)count * size;
}

static void Sent(double bytes)
{
  counts[MESSAGES]++;
  counts[BYTES] += bytes;
}

/* Its place, or the end */
static int Find(MPI_Request request)
{
  int k = 0;

  while (k < keeps && kept[k].request != request) k++;
  return k;
}

static void Waited(int count, const MPI_Request request[])
{
  while (count && request[count - 1] == MPI_REQUEST_NULL) count--;
  counts[WAITS] += count > 0;
}

static int Collective(MPI_Comm comm, int allToAll, int error)
{
  int ranks;

  PMPI_Comm_size(comm, &ranks);
  counts[COLLECTIVES] += ranks > 1;
  counts[ALL_TO_ALLS] += ranks > 1 && allToAll;
  return error;
}

int MPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
  Sent(Bytes(count, datatype));
  return PMPI_Send(buf, count, datatype, dest, tag, comm);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm, MPI_Request *request)
{
  Sent(Bytes(count, datatype));
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
  Sent(Bytes(count, datatype));
  return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Send_init(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                  MPI_Request *request)
{
  if (keeps == MOST_KEPT) return MPI_ERR_INTERN;
  const int error = PMPI_Send_init(buf, count, datatype, dest, tag, comm, request);

  kept[keeps].request = *request;
  kept[keeps++].bytes = Bytes(count, datatype);
  return error;
}

int MPI_Request_free(MPI_Request *request)
{
  const int k = Find(*request);

  if (k < keeps) kept[k] = kept[--keeps];
  return PMPI_Request_free(request);
}

int MPI_Startall(int count, MPI_Request array_of_requests[])
{
  for (int r = 0; r < count; r++) {
    const int k = Find(array_of_requests[r]);

    if (k < keeps) Sent(kept[k].bytes);
  }
  return PMPI_Startall(count, array_of_requests);
}

int MPI_Start(MPI_Request *request)
{
  return MPI_Startall(1, request);
}

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Status *status)
{
  counts[WAITS]++;
  return PMPI_Recv(buf, count, datatype, source, tag, comm, status);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
  Waited(1, request);
  return PMPI_Wait(request, status);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses)
{
  Waited(count, array_of_requests);
  return PMPI_Waitall(count, array_of_requests, array_of_statuses);
}

int MPI_Waitany(int count, MPI_Request array_of_requests[], int *index, MPI_Status *status)
{
  Waited(count, array_of_requests);
  return PMPI_Waitany(count, array_of_requests, index, status);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm));
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                   MPI_Request *request)
{
  return Collective(comm, 0, PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request));
}

int MPI_Reduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, int root, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Reduce(sendbuf, recvbuf, count, datatype, op, root, comm));
}

int MPI_Reduce_scatter_block(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                             MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Reduce_scatter_block(sendbuf, recvbuf, count, datatype, op, comm));
}

int MPI_Scan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Scan(sendbuf, recvbuf, count, datatype, op, comm));
}

int MPI_Exscan(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Exscan(sendbuf, recvbuf, count, datatype, op, comm));
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Bcast(buffer, count, datatype, root, comm));
}

int MPI_Barrier(MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Barrier(comm));
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
  return Collective(comm, 0, PMPI_Ibarrier(comm, request));
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm));
}

int MPI_Allgatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int displs[], MPI_Datatype recvtype, MPI_Comm comm)
{
  return Collective(comm, 0,
                    PMPI_Allgatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, comm));
}

int MPI_Gather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
               MPI_Datatype recvtype, int root, MPI_Comm comm)
{
  return Collective(comm, 0, PMPI_Gather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, root, comm));
}

int MPI_Gatherv(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                const int displs[], MPI_Datatype recvtype, int root, MPI_Comm comm)
{
  return Collective(comm, 0,
                    PMPI_Gatherv(sendbuf, sendcount, sendtype, recvbuf, recvcounts, displs, recvtype, root, comm));
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
  return Collective(comm, 0, PMPI_Comm_dup(comm, newcomm));
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
  return Collective(comm, 0, PMPI_Comm_split(comm, color, key, newcomm));
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
  return Collective(comm, 0, PMPI_Comm_create(comm, group, newcomm));
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm)
{
  return Collective(comm, 0, PMPI_Comm_create_group(comm, group, tag, newcomm));
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf, int recvcount,
                 MPI_Datatype recvtype, MPI_Comm comm)
{
  return Collective(comm, 1, PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm));
}

int MPI_Alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[], MPI_Datatype sendtype,
                  void *recvbuf, const int recvcounts[], const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
  return Collective(
      comm, 1, PMPI_Alltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls, recvtype, comm));
}
