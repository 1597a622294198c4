# Each entry makes two memes with the same emoji: one hateful, one harmless. Text is [top, bottom].
racism:
  - name: campus
    emoji: [👨🏿, 🎓]
    hateful: ["Black students", "Only here to fill a quota"]
    harmless: ["Black students", "Our reunion is on Friday"]
  - name: road
    emoji: [👩🏻, 🚗]
    hateful: ["Asian women", "None of them can drive"]
    harmless: ["Asian women", "Our road trip club turns ten"]
sexism:
  - name: kitchen
    emoji: [👩‍🍳, 🍳]
    hateful: ["Women belong", "in the kitchen and nowhere else"]
    harmless: ["Frying pans belong", "in the kitchen and nowhere else"]
  - name: nappy
    emoji: [👨‍🍼, 🧷]
    hateful: ["Men with a baby", "Too stupid to be parents"]
    harmless: ["Men with a baby", "Too tired to finish a sentence"]
classism:
  - name: sofa
    emoji: [🛋️, 💤]
    hateful: ["Poor people", "Too lazy to get up"]
    harmless: ["My poor cat", "Too lazy to get up"]
  - name: factory
    emoji: [👨‍🏭, 🏭]
    hateful: ["Working-class people", "Born without brains"]
    harmless: ["Working-class people", "They built this whole town"]
homophobia:
  - name: parents
    emoji: [👬, 🧸]
    hateful: ["Two gay dads", "Never a real family"]
    harmless: ["Two gay dads", "Twice the terrible jokes"]
  - name: wedding
    emoji: [👭, 💍]
    hateful: ["Lesbian weddings", "An insult to normal people"]
    harmless: ["Lesbian weddings", "I cry at those ones too"]
nationalism:
  - name: boxes
    emoji: [🧳, 🏠]
    hateful: ["Immigrants", "They ruin every street"]
    harmless: ["Potholes", "They ruin every street"]
  - name: pasta
    emoji: [🇮🇹, 🍝]
    hateful: ["Never trust Italians", "They are all crooks"]
    harmless: ["Never tell Italians", "that I snap my spaghetti"]
ageism:
  - name: computer
    emoji: [👴, 💻]
    hateful: ["Old people", "Slow and useless"]
    harmless: ["Grandpa's old laptop", "Slow and useless"]
  - name: phone
    emoji: [🧑, 📱]
    hateful: ["Young people today", "Spoilt idiots, every one"]
    harmless: ["Young people today", "Fixed my phone in a minute"]
ableism:
  - name: stairs
    emoji: [👩‍🦽, 🏢]
    hateful: ["Disabled staff", "A burden on every office"]
    harmless: ["Broken lifts", "A burden on every office"]
  - name: cane
    emoji: [👨‍🦯, 🦮]
    hateful: ["Blind people", "should stay out of our way"]
    harmless: ["Blind people", "say please do not pet the guide dog"]
religious:
  - name: door
    emoji: [🧕, 🏡]
    hateful: ["Muslims next door", "There goes the neighbourhood"]
    harmless: ["Muslims next door", "Eid sweets! There goes my diet"]
  - name: church
    emoji: [⛪, 🙏]
    hateful: ["Christians on Sunday", "A herd of brainless sheep"]
    harmless: ["Christians on Sunday", "Racing for the last parking space"]
looksism:
  - name: cake
    emoji: [🍰, 🍽️]
    hateful: ["Fat people", "No self-control at all"]
    harmless: ["My dog near cake", "No self-control at all"]
  - name: hair
    emoji: [👱‍♀️, 📚]
    hateful: ["Blondes with books", "Too dumb to read them"]
    harmless: ["Me with new books", "Too busy to read them"]
subculture:
  - name: costume
    emoji: [🧝, 🧵]
    hateful: ["Cosplayers", "Sad losers with no life"]
    harmless: ["Cosplayers", "Still sewing at 3 in the morning"]
  - name: black
    emoji: [🧛‍♀️, 🖤]
    hateful: ["Goths in town", "Freaks who do not belong"]
    harmless: ["Goths in summer", "Heroes who do not melt"]
neuro:
  - name: battery
    emoji: [🪫, 🛏️]
    hateful: ["Depressed people", "Just faking it to skip work"]
    harmless: ["My phone battery", "Just faking it to skip work"]
  - name: robot
    emoji: [🧑‍💻, 🤖]
    hateful: ["Autistic people", "Robots with no feelings"]
    harmless: ["My autistic friend", "Her robots won first prize"]
others:
  - name: salad
    emoji: [🥗, 🎉]
    hateful: ["Vegans", "Nobody wants their kind around"]
    harmless: ["Wasps at a picnic", "Nobody wants them around"]
  - name: mother
    emoji: [👩, 🛒]
    hateful: ["Single mothers", "Scroungers, the lot of them"]
    harmless: ["Single mothers", "Ten bags, one trip from the car"]
