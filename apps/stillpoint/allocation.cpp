// Large arrays ask for huge pages. Touching fresh memory 4 KiB at a time would otherwise take a sixth of a run.

#include <cstdlib>
#include <new>

#include <malloc.h>
#include <sys/mman.h>

#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)

namespace {

constexpr std::size_t kHugePage = 2 << 20;

/// Otherwise glibc raises this limit as it goes, and then keeps large arrays that were freed.
[[maybe_unused]] const int kLargeArraysAreMapped =
    mallopt(M_MMAP_THRESHOLD, kHugePage) + mallopt(M_TRIM_THRESHOLD, 16 * kHugePage);

}  // namespace

void* operator new(std::size_t size) {
  void* memory = nullptr;
  if (size < kHugePage) {
    memory = std::malloc(size == 0 ? 1 : size);
  } else if (posix_memalign(&memory, kHugePage, size) == 0) {
    madvise(memory, size / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

#endif
