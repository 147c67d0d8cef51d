"""CUDA memory that ends against unmapped pages, so that an access past it faults."""

import weakref
from collections import defaultdict
from typing import Any

import cupy
from cuda.bindings import driver

from kernrig.backends.cuda_calls import checked
from kernrig.core.formulas import Array
from kernrig.core.integers import round_up

_FENCE = 64 << 20  # unmapped addresses on each side
_KEPT_BYTES = 2 << 30


class _Lease:
    """Lives as long as any array on the mapping."""


class FencedPages:
    """Mapping takes far longer than a small test, so mappings are reused."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._properties = driver.CUmemAllocationProp()
        self._properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        self._access = driver.CUmemAccessDesc()
        self._access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        for location in (self._properties.location, self._access.location):
            location.type, location.id = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, device
        least = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
        self._granule = int(checked(driver.cuMemGetAllocationGranularity(self._properties, least)))
        self._idle: defaultdict[int, list[int]] = defaultdict(list)  # addresses by mapped size

    def allocate(self, size: int) -> Array:
        mapped = round_up(size, self._granule)
        address = self._idle[mapped].pop() if self._idle[mapped] else self._map(mapped)
        lease = _Lease()
        weakref.finalize(lease, lambda: self._idle[mapped].append(address)).atexit = False
        memory = cupy.cuda.UnownedMemory(address + mapped - size, size, lease, self._device)
        return cupy.ndarray((size,), cupy.uint8, cupy.cuda.MemoryPointer(memory, 0))

    @property
    def idle_bytes(self) -> int:
        return sum(size * len(addresses) for size, addresses in self._idle.items())

    def release_idle(self) -> None:
        cupy.cuda.runtime.deviceSynchronize()
        for mapped, addresses in list(self._idle.items()):
            while addresses:
                address = addresses.pop()
                checked(driver.cuMemUnmap(address, mapped))
                checked(driver.cuMemAddressFree(address - _FENCE, mapped + 2 * _FENCE))

    def _map(self, mapped: int) -> int:
        if self.idle_bytes > _KEPT_BYTES:
            self.release_idle()
        created: Any = driver.cuMemCreate(mapped, self._properties, 0)
        if created[0] == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            self.release_idle()
            cupy.get_default_memory_pool().free_all_blocks()
            created = driver.cuMemCreate(mapped, self._properties, 0)
        handle = checked(created)
        address = int(checked(driver.cuMemAddressReserve(mapped + 2 * _FENCE, self._granule, 0, 0))) + _FENCE
        checked(driver.cuMemMap(address, mapped, 0, handle, 0))
        checked(driver.cuMemRelease(handle))  # the mapping keeps the memory alive
        checked(driver.cuMemSetAccess(address, mapped, [self._access], 1))
        return address
