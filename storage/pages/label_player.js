// Shows a reel's frames by their number, and plays it.

// A seek to a frame's very first instant can round to the frame before.
const INTO_FRAME_S = 0.002;

class Player {
  constructor(video, picture, changed) {
    Object.assign(this, { video, picture, changed, reel: null, number: 0, sought: null, playing: false });
    for (const event of ["loadeddata", "seeked"]) video.addEventListener(event, () => this.seek());
    for (const event of ["load", "error"]) picture.addEventListener(event, changed);
    video.addEventListener("error", changed);
    video.addEventListener("ended", () => this.playing && this.stop());
  }

  // Whether the frame on screen is this.number, so that a box may be drawn on it.
  get settled() {
    if (this.reel.pictures) return this.picture.complete && this.picture.naturalWidth > 0;
    return !this.playing && this.sought === this.number && !this.video.seeking;
  }

  get failed() {
    if (this.reel.pictures) return this.picture.complete && !this.picture.naturalWidth;
    return Boolean(this.reel.url && this.video.error);
  }

  open(reel, number) {
    if (reel !== this.reel) {
      Object.assign(this, { reel, sought: null });
      this.picture.hidden = !reel.pictures;
      this.video.hidden = !reel.url;
      if (reel.url) this.video.src = reel.url;
    }
    this.show(number);
  }

  show(number) {
    this.video.pause();
    Object.assign(this, { playing: false, number: clamp(number, 0, this.reel.last) });
    if (this.reel.pictures) this.picture.src = this.reel.pictures[this.number].url;
    this.seek();
  }

  // One seek at a time: each new one would cancel the last, and a held key would show nothing.
  seek() {
    const { video, reel, number } = this;
    const ready = reel.url && video.readyState >= video.HAVE_METADATA && !video.seeking;
    if (ready && !this.playing && this.sought !== number) {
      this.sought = number;
      video.currentTime = this.clockTime(number);
    }
    this.changed();
  }

  clockTime(number) {
    return this.reel.lead_s + this.reel.times_s[number] + Math.min(INTO_FRAME_S, this.reel.step_s / 4);
  }

  // With `back`, it returns to that frame once it has played up to `until`.
  play(until = this.reel.last, back = null) {
    if (!this.reel.url || this.failed || this.number >= until) return;
    if (this.sought !== this.number) this.video.currentTime = this.clockTime(this.number);
    Object.assign(this, { playing: true, sought: null, until, back });
    this.video.play().catch(() => {}); // refused when a pause comes first
    cancelAnimationFrame(this.following);
    this.follow();
  }

  follow() {
    if (!this.playing) return;
    this.number = this.reel.numberAt(this.video.currentTime - this.reel.lead_s);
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
