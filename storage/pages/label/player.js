// Shows a reel's frames by their number, and plays it.

// A seek to a frame's very first instant can round to the frame before.
const INTO_FRAME_S = 0.002;
const END_MARGIN_S = 0.008;
const PATIENCE_MS = 500; // from a seek's end to its frame

// A browser cannot seek in a video whose server sends only whole files, as Python's does, so that is fetched.
async function seekableUrl(url) {
  const answer = await fetch(url, { headers: { Range: "bytes=0-0" } });
  return answer.status === 200 ? URL.createObjectURL(await answer.blob()) : url;
}

class Player {
  constructor(video, still, picture, changed) {
    Object.assign(this, { video, still, picture, changed });
    Object.assign(this, { reel: null, number: 0, sought: null, painted: null, playing: false });
    video.addEventListener("loadeddata", () => (this.playing ? video.play().catch(() => {}) : this.seek()));
    video.addEventListener("seeked", () => this.arrive());
    for (const event of ["load", "error"]) picture.addEventListener(event, changed);
    video.addEventListener("error", changed);
    video.addEventListener("ended", () => this.playing && this.stop());
    this.watch();
  }

  // Whether the frame on screen is this.number, so that a box may be drawn on it.
  get settled() {
    if (this.reel.pictures) return this.picture.complete && this.picture.naturalWidth > 0;
    return !this.playing && this.sought === this.number && this.painted === this.number;
  }

  get failed() {
    if (this.reel.pictures) return this.picture.complete && !this.picture.naturalWidth;
    return Boolean(this.reel.url && this.video.error);
  }

  open(reel, number) {
    if (reel !== this.reel) {
      Object.assign(this, { reel, sought: null, presented: null, painted: null });
      this.still.hidden = true;
      this.picture.hidden = !reel.pictures;
      this.video.hidden = !reel.url;
      if (reel.url) this.load(reel);
    }
    this.show(number);
  }

  async load(reel) {
    URL.revokeObjectURL(this.video.src);
    this.video.removeAttribute("src");
    this.video.load();
    const url = location.protocol === "file:" ? reel.url : await seekableUrl(reel.url).catch(() => reel.url);
    if (reel === this.reel) this.video.src = url;
    else URL.revokeObjectURL(url);
  }

  show(number) {
    this.video.pause();
    Object.assign(this, { playing: false, number: clamp(number, 0, this.reel.last) });
    if (this.reel.pictures) this.picture.src = this.reel.pictures[this.number].url;
    this.seek();
  }

  // One seek at a time: each new one would cancel the last, and a held key would show nothing.
  seek() {
    const { video, reel } = this;
    const ready = reel.url && video.readyState >= video.HAVE_METADATA && !video.seeking && !this.playing;
    // With a variable rate, the header can end before the last frames, and no seek goes past it.
    if (ready) this.number = Math.min(this.number, reel.numberAt(video.duration - reel.offset_s - END_MARGIN_S));
    if (ready && this.sought !== this.number) {
      this.sought = this.number;
      if (this.presented !== this.number) this.presented = null;
      video.currentTime = this.clockTime(this.number);
    }
    this.changed();
  }

  // A seek can end before its frame is there, so each frame that does arrive is noted.
  watch() {
    this.video.requestVideoFrameCallback?.((_, { mediaTime }) => {
      this.presented = this.reel.url ? this.reel.numberAt(mediaTime - this.reel.offset_s) : null;
      this.paint(this.presented);
      this.watch();
    });
  }

  arrive() {
    if (this.presented === this.sought) this.paint(this.sought);
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => this.insist(), PATIENCE_MS);
    this.seek();
  }

  // Where no frame was reported, the seek is trusted. Where another was, it is made again.
  insist() {
    if (this.sought === null || this.video.seeking || this.settled) return;
    if (this.presented === null) return this.paint(this.sought);
    this.sought = null;
    this.seek();
  }

  // A busy browser can leave an old frame on screen, so boxes are drawn over a copy.
  paint(number) {
    const { video, still } = this;
    if (this.sought === null || !video.videoWidth) return;
    Object.assign(still, { width: video.videoWidth, height: video.videoHeight, hidden: false });
    still.getContext("2d").drawImage(video, 0, 0, still.width, still.height);
    this.painted = number;
    this.changed();
  }

  clockTime(number) {
    return this.reel.offset_s + this.reel.times_s[number] + Math.min(INTO_FRAME_S, this.reel.step_s / 4);
  }

  // With `back`, it returns to that frame once it has played up to `until`.
  play(until = this.reel.last, back = null) {
    if (!this.reel.url || this.failed || this.number >= until) return;
    if (this.sought !== this.number) this.video.currentTime = this.clockTime(this.number);
    Object.assign(this, { playing: true, sought: null, painted: null, until, back });
    this.still.hidden = true;
    this.video.play().catch(() => {}); // refused when a pause comes first
    cancelAnimationFrame(this.following);
    this.follow();
  }

  follow() {
    if (!this.playing) return;
    this.number = this.reel.numberAt(this.video.currentTime - this.reel.offset_s);
    if (this.number >= this.until) return this.stop();
    this.changed();
    this.following = requestAnimationFrame(() => this.follow());
  }

  stop() {
    if (this.playing) this.show(this.back ?? this.number);
  }

  setSpeed(speed) {
    this.video.defaultPlaybackRate = this.video.playbackRate = speed;
  }
}
