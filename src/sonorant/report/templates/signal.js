// Draws samples as a waveform and as a spectrogram.
const FFT_SIZE = 512;
const DYNAMIC_RANGE = 55; // dB
const QUIETEST_PEAK = -70; // dB: silence is not amplified until it looks like speech
const COS = Float32Array.from({ length: FFT_SIZE }, (_, i) => Math.cos((2 * Math.PI * i) / FFT_SIZE));
const SIN = Float32Array.from({ length: FFT_SIZE }, (_, i) => -Math.sin((2 * Math.PI * i) / FFT_SIZE));
const REVERSED = new Uint16Array(FFT_SIZE);
for (let i = 1; i < FFT_SIZE; i++) REVERSED[i] = (REVERSED[i >> 1] >> 1) | (i & 1 ? FFT_SIZE / 2 : 0);

// In place; the input is in bit-reversed order.
function fft(re, im) {
  for (let half = 1; half < FFT_SIZE; half *= 2) {
    const step = FFT_SIZE / (2 * half);
    for (let k = 0; k < half; k++) {
      const cos = COS[k * step], sin = SIN[k * step];
      for (let a = k, b = k + half; a < FFT_SIZE; a += 2 * half, b += 2 * half) {
        const x = re[b] * cos - im[b] * sin, y = re[b] * sin + im[b] * cos;
        re[b] = re[a] - x; im[b] = im[a] - y;
        re[a] += x; im[a] += y;
      }
    }
  }
}

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

function freshContext(canvas) {
  canvas.width = Math.max(1, canvas.clientWidth * devicePixelRatio);
  canvas.height = canvas.clientHeight * devicePixelRatio;
  return canvas.getContext("2d");
}

function drawWave(canvas, samples) {
  const context = freshContext(canvas);
  const { width, height } = canvas;
  const scale = (0.47 * height) / samples.reduce((peak, x) => Math.max(peak, Math.abs(x)), 0.01);
  context.fillStyle = colour("--faint");
  for (let x = 0; x < width; x++) {
    const last = Math.min(((x + 1) * samples.length) / width, samples.length - 1);
    let low = Infinity, high = -Infinity;
    for (let i = Math.floor((x * samples.length) / width); i <= last; i++) {
      low = Math.min(low, samples[i]);
      high = Math.max(high, samples[i]);
    }
    context.fillRect(x, height / 2 - high * scale, 1, Math.max(1, (high - low) * scale));
  }
}

// `samples` has FFT_SIZE more on each side than is shown. The window is Hann's, of `size` samples.
function drawSpectrogram(canvas, samples, size) {
  const width = (canvas.width = Math.max(1, canvas.clientWidth));
  const bins = (canvas.height = FFT_SIZE / 2);
  const taper = Float32Array.from({ length: size }, (_, i) => Math.sin((Math.PI * (i + 0.5)) / size) ** 2 / size);
  const re = new Float32Array(FFT_SIZE), im = new Float32Array(FFT_SIZE);
  const levels = new Float32Array(width * bins);
  let peak = QUIETEST_PEAK;
  for (let x = 0; x < width; x++) {
    const first = FFT_SIZE + Math.round(((x + 0.5) * (samples.length - 2 * FFT_SIZE)) / width - size / 2);
    re.fill(0);
    im.fill(0);
    for (let i = 0; i < size; i++) {
      re[REVERSED[i]] = taper[i] * (samples[first + i] - 0.97 * samples[first + i - 1]);
    }
    fft(re, im);
    for (let k = 0; k < bins; k++) {
      const level = 10 * Math.log10(re[k] * re[k] + im[k] * im[k] + 1e-20);
      levels[(bins - 1 - k) * width + x] = level;
      if (level > peak) peak = level;
    }
  }
  const context = canvas.getContext("2d");
  const image = context.createImageData(width, bins);
  for (let i = 0; i < levels.length; i++) {
    const strength = Math.max(0, 1 + (levels[i] - peak) / DYNAMIC_RANGE);
    image.data[4 * i + 3] = 290 * strength * Math.sqrt(strength);
  }
  context.putImageData(image, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = colour("--ink");
  context.fillRect(0, 0, width, bins);
}
