extern "C" __global__ void apply(Mask mask, const float* x, float* y, int len) {
  int index = element();
  if (index < len) y[index] = x[index] * mask.factor(index);
}
