// Describes an entry's parameters in a constant, which compilers/unit.py reads from the compiled file.
#pragma once

#ifndef KERNRIG_CPU
struct __half;
struct __half2;
#endif
#ifdef KERNRIG_CUDA
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
#elif defined(KERNRIG_HIP)
struct hip_bfloat16;
#endif

namespace kernrig {
template <class F> struct SmallPair;
}

namespace kernrig::probe {

struct Parameter {
  char kind[8], element[16];
  unsigned size, depth;
};

template <class T> struct Type {
  __host__ __device__ static constexpr Parameter get() {
    if constexpr (__is_enum(T)) return {"int", "", 0, 0};
    else return {"struct", "", 0, 0};
  }
};
template <class T> struct Type<const T> : Type<T> {};
template <class T> struct Type<volatile T> : Type<T> {};
template <class T> struct Type<const volatile T> : Type<T> {};
template <class T> struct Type<T&> : Type<T> {};
template <class T, size_t length> struct Type<T[length]> : Type<T> {};
template <class T, size_t length> struct Type<const T[length]> : Type<T> {};
template <class T> struct Type<T* __restrict> : Type<T*> {};
template <class T> struct Type<T*> {
  __host__ __device__ static constexpr Parameter get() {
    Parameter target = Type<T>::get(), pointer = {"pointer", "", 0, target.depth + 1};
    for (int i = 0; i < 16; ++i) pointer.element[i] = target.element[i];
    return pointer;
  }
};

#define KERNRIG_TYPE(type, kind, element)                                                  \
  template <> struct Type<type> {                                                          \
    __host__ __device__ static constexpr Parameter get() { return {kind, element, 0, 0}; } \
  };
#define KERNRIG_VECTORS(type, stem, kind, element) \
  KERNRIG_TYPE(type, kind, element)                \
  KERNRIG_TYPE(::stem##2, "struct", element)       \
  KERNRIG_TYPE(::stem##3, "struct", element)       \
  KERNRIG_TYPE(::stem##4, "struct", element)
KERNRIG_VECTORS(float, float, "float", "fp32")
KERNRIG_VECTORS(double, double, "float", "fp64")
KERNRIG_VECTORS(signed char, char, "int", "int8")
KERNRIG_VECTORS(unsigned char, uchar, "uint", "uint8")
KERNRIG_VECTORS(short, short, "int", "int16")
KERNRIG_VECTORS(unsigned short, ushort, "uint", "uint16")
KERNRIG_VECTORS(int, int, "int", "int32")
KERNRIG_VECTORS(unsigned, uint, "uint", "uint32")
KERNRIG_VECTORS(long, long, "int", "int64")
KERNRIG_VECTORS(unsigned long, ulong, "uint", "uint64")
KERNRIG_VECTORS(long long, longlong, "int", "int64")
KERNRIG_VECTORS(unsigned long long, ulonglong, "uint", "uint64")
KERNRIG_TYPE(char, "int", "")
KERNRIG_TYPE(bool, "bool", "")
KERNRIG_TYPE(int4_t, "int", "int4")

#define KERNRIG_SMALL(format, element) \
  KERNRIG_TYPE(SmallFloat<format>, "float", element) KERNRIG_TYPE(SmallPair<format>, "struct", element)
KERNRIG_SMALL(Fp16Format, "fp16")
KERNRIG_SMALL(Bf16Format, "bf16")
KERNRIG_SMALL(E4m3Format, "fp8_e4m3")
KERNRIG_SMALL(E5m2Format, "fp8_e5m2")
KERNRIG_SMALL(E4m3FnuzFormat, "fp8_e4m3_fnuz")
KERNRIG_SMALL(E5m2FnuzFormat, "fp8_e5m2_fnuz")

#ifndef KERNRIG_CPU
KERNRIG_TYPE(__half, "float", "fp16")
KERNRIG_TYPE(__half2, "struct", "fp16")
#endif
#ifdef KERNRIG_CUDA
KERNRIG_TYPE(__nv_bfloat16, "float", "bf16")
KERNRIG_TYPE(__nv_bfloat162, "struct", "bf16")
KERNRIG_TYPE(__nv_fp8_e4m3, "float", "fp8_e4m3")
KERNRIG_TYPE(__nv_fp8_e5m2, "float", "fp8_e5m2")
#elif defined(KERNRIG_HIP)
KERNRIG_TYPE(hip_bfloat16, "float", "bf16")
KERNRIG_TYPE(_Float16, "float", "fp16")
#endif
#undef KERNRIG_SMALL
#undef KERNRIG_VECTORS

template <class T> __host__ __device__ constexpr Parameter parameter() {
  Parameter described = Type<T>::get();
  described.size = sizeof(T);
  return described;
}

template <class... Ts> struct Signature {
  struct Table { Parameter parameters[sizeof...(Ts) + 1]; };  // the last is blank: an array cannot be empty
  __host__ __device__ static constexpr Table table_() { return {{parameter<Ts>()..., {}}}; }
};
template <class Result, class... Ts> __host__ __device__ Signature<Ts...> signature_of_(Result (*)(Ts...));

#ifdef KERNRIG_CPU
template <auto entry, class... Ts, size_t... indices>
KERNRIG_INLINE void call_(void* const* arguments, Signature<Ts...>, std::index_sequence<indices...>) {
  entry(*static_cast<std::remove_reference_t<Ts>*>(arguments[indices])...);
}
template <auto entry, class... Ts> KERNRIG_INLINE void call_(void* const* arguments, Signature<Ts...> types) {
  call_<entry>(arguments, types, std::index_sequence_for<Ts...>());
}
#endif

}  // namespace kernrig::probe

// These expand after the source, among its macros, so they use no ordinary name.
namespace kernrig_probe = kernrig::probe;
#define KERNRIG_SIGNATURE(...) decltype(kernrig_probe::signature_of_(&__VA_ARGS__))

#ifdef KERNRIG_CPU
#define KERNRIG_KEPT __attribute__((__used__, __visibility__("default")))
#define KERNRIG_CALLER(symbol, ...)                                                    \
  extern "C" KERNRIG_KEPT void symbol(void* const* arguments_) {                       \
    kernrig_probe::call_<&__VA_ARGS__>(arguments_, KERNRIG_SIGNATURE(__VA_ARGS__)());   \
  }
#else
#define KERNRIG_KEPT __device__ __attribute__((__used__))
// An offline compiler reports no symbol names, but the relocation of this pointer holds one.
#define KERNRIG_ADDRESS(symbol, ...) extern "C" { KERNRIG_KEPT auto symbol = &__VA_ARGS__; }
#endif

#define KERNRIG_DESCRIBE(symbol, ...) \
  extern "C" { KERNRIG_KEPT auto symbol = KERNRIG_SIGNATURE(__VA_ARGS__)::table_(); }
