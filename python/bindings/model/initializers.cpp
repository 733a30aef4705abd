#include "bindings/model/params.h"
#include "bindings/model/parts.h"
#include "bindings/text.h"
#include "glueball/base/fail.h"

namespace glueball::python {
namespace {

struct PythonInitializer {
  Tensor operator()(const Shape& shape, DType dtype) const {
    const AcquireGil gil;
    return to_tensor("an initialiser's result", call(function.get(), nb::make_tuple(shape, dtype)));
  }

  SharedObject function;
};

/// For each class, what turns one that C++ made into a Python object. It is null for the others.
std::vector<std::function<nb::object(const Initializer&)>> converters;

/// Binds `make` as the constructor of a class, whose arguments `take_apart` gives back.
template <class T, class Make, class... Extra>
void def_initializer(nb::module_& module, const char* name, const char* doc, Make make,
                     nb::tuple (*take_apart)(const T&), const Extra&... extra) {
  nb::class_<T> type(module, name, doc, nb::dynamic_attr());
  def_constructor(type, +make, nullptr, extra...);
  type.def("__call__", &T::operator(), "shape"_a, "dtype"_a = "float32",
           nb::call_guard<ReleaseGil>(), "A first value for a parameter.");
  def_pickling(type);
  def_repr(type);
  converters.emplace_back([take_apart](const Initializer& initializer) {
    const T* target = initializer.target<T>();
    return target != nullptr ? nb::type<T>()(*take_apart(*target)) : nb::object();
  });
}

const std::initializer_list<std::string_view> distributions = {"uniform", "normal"};
const std::initializer_list<std::string_view> fans = {"in", "out"};

init::Distribution to_distribution(const std::string& word) {
  return static_cast<init::Distribution>(choice("distribution", word, distributions));
}

}  // namespace

bool load_initializer(nb::handle source, Initializer& initializer) {
  if (source.is_none()) {
    return true;
  }
  if (PyCallable_Check(source.ptr()) == 0 || source.is_type()) {
    fail<TypeError>(
        "an initialiser is an object such as init.Xavier(), or a function of a shape and a dtype, "
        "not {}",
        repr_of(source));
  }
  initializer = PythonInitializer{share(source)};
  return true;
}

nb::object store_initializer(const Initializer& initializer) {
  if (!initializer) {
    return nb::none();
  }
  if (const auto* given = initializer.target<PythonInitializer>()) {
    return nb::borrow(given->function.get());
  }
  for (const auto& convert : converters) {
    if (nb::object object = convert(initializer); object.is_valid()) {
      return object;
    }
  }
  fail<TypeError>("the initialiser exists only in C++; call its block once before copying it");
}

void bind_initializers(nb::module_& module) {
  def_initializer<init::Constant>(
      module, "Constant", "Every element is `value`.",
      [](double value) { return init::Constant(value); },
      [](const auto& self) { return nb::make_tuple(self.value()); }, "value"_a);
  def_initializer<init::Uniform>(
      module, "Uniform", "Elements spread evenly between `-scale` and `scale`.",
      [](double scale) { return init::Uniform(scale); },
      [](const auto& self) { return nb::make_tuple(self.scale()); },
      "scale"_a = init::Uniform().scale());
  def_initializer<init::Normal>(
      module, "Normal", "Normally distributed elements, with a mean of 0.",
      [](double stddev) { return init::Normal(stddev); },
      [](const auto& self) { return nb::make_tuple(self.stddev()); },
      "stddev"_a = init::Normal().stddev());
  def_initializer<init::Xavier>(
      module, "Xavier",
      "A variance of `2 / (fan_in + fan_out)` for a weight of (out, in, taps...).\n\n"
      "`distribution` is \"uniform\" or \"normal\", and `gain` multiplies every element.",
      [](const std::string& distribution, double gain) {
        return init::Xavier({.distribution = to_distribution(distribution), .gain = gain});
      },
      [](const auto& self) {
        return nb::make_tuple(spell(self.options().distribution, distributions),
                              self.options().gain);
      },
      "distribution"_a = "uniform", "gain"_a = 1.0);
  def_initializer<init::Kaiming>(
      module, "Kaiming",
      "A variance of `2 / ((1 + slope**2) * fan)`, for a leaky ReLU of that `slope`.\n\n"
      "`fan` is \"in\" to keep the variance of the outputs, or \"out\" for that of the gradients.",
      [](const std::string& distribution, const std::string& fan, double slope) {
        return init::Kaiming({.distribution = to_distribution(distribution),
                              .fan = static_cast<init::Fan>(choice("fan", fan, fans)),
                              .slope = slope});
      },
      [](const auto& self) {
        const init::KaimingOptions& options = self.options();
        return nb::make_tuple(spell(options.distribution, distributions), spell(options.fan, fans),
                              options.slope);
      },
      "distribution"_a = "normal", "fan"_a = "in", "slope"_a = 0.0);
  def_initializer<init::Orthogonal>(
      module, "Orthogonal",
      "Random orthogonal rows of the length `gain`, or columns if those are fewer.\n\n"
      "The axes after the first count as one.",
      [](double gain) { return init::Orthogonal(gain); },
      [](const auto& self) { return nb::make_tuple(self.gain()); }, "gain"_a = 1.0);
  def_initializer<init::Bilinear>(
      module, "Bilinear",
      "A transposed convolution's weight that upsamples each channel by linear interpolation.\n\n"
      "For a stride `s`, use `2 * s - s % 2` taps.",
      [] { return init::Bilinear(); }, [](const auto& /*self*/) { return nb::tuple(); });
}

}  // namespace glueball::python
