// The recording: decodes its pieces on demand, and plays any stretch of it to the sample.
class Sound {
  static KEPT = 12; // decoded pieces

  constructor({ duration, rate, pieceSeconds, overlapSeconds }, pieces) {
    Object.assign(this, { duration, rate, pieceSeconds, overlapSeconds, pieces });
    this.decoder = new OfflineAudioContext(1, 1, rate);
    this.decoded = new Map();
    this.playing = null;
  }

  piece(index) {
    const bytes = () => Uint8Array.from(atob(this.pieces[index].textContent), (c) => c.charCodeAt(0));
    const buffer = this.decoded.get(index) ?? this.decoder.decodeAudioData(bytes().buffer);
    this.decoded.delete(index);
    this.decoded.set(index, buffer);
    if (this.decoded.size > Sound.KEPT) this.decoded.delete(this.decoded.keys().next().value);
    return buffer;
  }

  // The samples from `first` up to `stop`; zeros outside the recording.
  async samples(first, stop) {
    const result = new Float32Array(stop - first);
    const size = this.pieceSeconds * this.rate;
    const end = Math.min(stop, Math.round(this.duration * this.rate));
    for (let at = Math.max(first, 0); at < end; ) {
      const index = Math.floor(at / size);
      const origin = Math.max(0, index * size - this.overlapSeconds * this.rate);
      const next = Math.min(end, (index + 1) * size);
      const piece = (await this.piece(index)).getChannelData(0);
      result.set(piece.subarray(at - origin, next - origin), at - first);
      at = next;
    }
    return result;
  }

  // Long stretches are queued a part at a time, one part ahead of the ear.
  async play(start, end) {
    this.stop();
    const context = (this.context ??= new AudioContext({ sampleRate: this.rate }));
    const run = (this.playing = { start, began: null, sources: new Set() });
    const first = Math.round(Math.max(start, 0) * this.rate);
    const stop = Math.round(Math.min(end, this.duration) * this.rate);
    const size = this.pieceSeconds * this.rate;
    let previous;
    context.resume();
    for (let at = first; at < stop; at += size) {
      const samples = await this.samples(at, Math.min(at + size, stop));
      if (this.playing !== run) return;
      const buffer = new AudioBuffer({ length: samples.length, sampleRate: this.rate });
      buffer.copyToChannel(samples, 0);
      const source = new AudioBufferSourceNode(context, { buffer });
      const ended = new Promise((resolve) => (source.onended = resolve));
      run.began ??= Math.ceil((context.currentTime + 0.03) * this.rate) / this.rate;
      run.sources.add(source);
      source.connect(context.destination);
      source.start(run.began + (at - first) / this.rate);
      await previous;
      previous = ended.then(() => run.sources.delete(source));
    }
    await previous;
    if (this.playing === run) this.playing = null;
  }

  stop() {
    this.playing?.sources.forEach((source) => source.stop());
    this.playing = null;
  }

  get position() {
    const { start, began } = this.playing;
    return start + (began === null ? 0 : Math.max(0, this.context.currentTime - began));
  }
}
