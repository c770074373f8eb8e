runner.pulse({"status":"finished","written":0,"version":"8cfef682","source":"assets/live.js"});
