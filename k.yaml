seeds: [http://127.0.0.1:46263/]
contact: a@b.c
politeness: {min_delay: 0, delay_factor: 0}