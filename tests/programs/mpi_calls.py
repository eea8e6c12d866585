"""For two ranks. mpi4py takes the large-count form of each call that has one."""

import mmap
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
other = 1 - world.rank


def doubles(count: int) -> array:
    return array("d", bytes(8 * count))


request = world.Irecv(doubles(200), other)
world.Send(doubles(100), other)
request.Wait()
world.Ibcast(doubles(7), 1).Wait()
world.Ialltoall(doubles(18), doubles(18)).Wait()
world.Allreduce(MPI.IN_PLACE, doubles(11))
world.Allgather(MPI.IN_PLACE, doubles(26))
world.Gather(doubles(15), doubles(30), 1)
world.Iscan(doubles(3), doubles(3)).Wait()
world.Alltoallv([doubles(4), [2, 2]], [doubles(4), [2, 2]])

request = world.isend(bytes(3000), other)
world.recv(source=other)
request.wait()

window = MPI.Win.Allocate(8000, 8, comm=world)
window.Fence()
window.Put(doubles(17), other)
window.Fence()
window.Get(fetched := doubles(19), other)
window.Fence()
window.Free()

# Room for more than an int can count, of which one page is touched.
request = world.Issend(bytes(1), other)
world.Recv(mmap.mmap(-1, 5 << 30, mmap.MAP_PRIVATE | mmap.MAP_NORESERVE), other)
request.Wait()
