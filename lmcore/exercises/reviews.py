"""Short film reviews for the book's sentiment cells, model-written and model-labelled.

They stand in for SST-2, which can't be shipped. They are shorter and easier than its sentences, so
scores on them can't be compared with published ones.
"""

from lmcore.data.items import Dataset, Item, Task

_POSITIVE = """\
A warm and funny film that I will gladly see again.
The two leads are superb.
I was never bored.
It starts slowly, but the ending is worth the wait.
Every scene is a pleasure to look at.
The script is sharp and the jokes land.
I left the cinema smiling.
One of the finest dramas of the year.
My children loved it, and so did I.
The three hours flew by.
A small story, told with great care.
She gives the performance of her career.
I could not look away.
The music alone is worth the ticket.
It is far better than the book.
An intelligent thriller that respects its audience.
I laughed until my sides hurt.
There is not one wasted minute.
The director handles a hard subject with grace.
Go and see it this weekend.
The characters feel like old friends.
It moved me to tears.
A fresh and daring first film.
I expected little and got a lot.
The plot twists are clever and fair.
This sequel improves on the original in every way.
Beautifully shot and perfectly paced.
It deserves every prize that it has won.
The story stayed with me for days.
A charming comedy for the whole family.
The battle scenes are thrilling.
It has flaws, but its heart wins you over.
I did not want it to end.
The young cast is full of talent.
A rich and satisfying piece of work.
The dialogue sparkles.
You will not be disappointed.
It makes history come alive.
An honest, tender look at growing old.
The animation is stunning.
I have already bought another ticket.
The suspense builds to a brilliant finish.
Even the smallest parts are played well.
A joy from start to finish.
This is how a ghost story should be told.
The audience stood up and cheered.
It is simple, wise and true.
The villain is wonderfully frightening.
I would recommend it to anyone.
A gripping account of a remarkable life.
The songs are still in my head, and I am glad.
It gets richer each time I watch it.
Few films are this generous.
The hero is easy to care about.
An elegant mystery with a real surprise.
It restored my faith in cinema.
The budget was tiny, yet the result is magical.
Nothing about it feels false.
A lively and inventive adventure.
The last scene is unforgettable.
It made a gloomy day much brighter.
He directs with confidence and wit.
I can find nothing to complain about.
A masterpiece of quiet feeling.
The romance is sweet and believable.
It is long, but it earns its length.
This documentary taught me a great deal.
The whole cast shines.
A treat for the eyes and the ears.
I was hooked from the first minute.
The writing is subtle and humane.
It easily lives up to its reputation.
Great fun, and smarter than it looks.
The chase through the market is breathtaking.
People will still admire it in fifty years.
A powerful film about courage.
I enjoyed it more than I can say.
The old tale feels new again.
Do not miss this one.
It is the highlight of the festival.
"""
_NEGATIVE = """\
A cold and clumsy film that I will never see again.
The two leads are wooden.
I was never interested.
It starts well, but the ending ruins everything.
Every scene goes on too long.
The script is lazy and the jokes fall flat.
I left the cinema angry.
One of the weakest comedies of the year.
My children fell asleep, and so did I.
The ninety minutes felt like a week.
A thin story, told without any care.
He looks embarrassed to be there.
I kept looking at my watch.
The music is loud and irritating.
It is far worse than the book.
A stupid thriller that insults its audience.
I did not laugh once.
There is not one original idea.
The director has no idea what to do with the subject.
Stay at home and save your money.
The characters are made of cardboard.
It gave me a headache.
A stale and timid remake.
I expected a lot and got very little.
The plot makes no sense.
This sequel should not have been made.
Badly lit and poorly edited.
It does not deserve the praise that it has had.
I forgot the story before I got home.
A crude comedy that will please nobody.
The battle scenes are a confusing mess.
It looks pretty, but it has nothing to say.
I could not wait for it to end.
A talented cast is completely wasted.
An empty and pretentious piece of work.
The dialogue is painful.
You will be disappointed.
It turns history into a dull lecture.
A shallow, cynical look at marriage.
The special effects look cheap.
I asked for my money back.
The suspense drains away long before the finish.
Even the stars seem bored.
A chore from start to finish.
This ghost story would not scare a kitten.
Half the audience walked out.
It is slow, grey and pointless.
The villain is merely ridiculous.
I would not recommend it to anyone.
A lifeless account of a remarkable life.
The songs are dreadful, and there are twelve of them.
It gets sillier with every scene.
Few films are this tedious.
The hero is impossible to like.
A predictable mystery with an obvious answer.
It tested my patience.
The budget was huge, yet the result is ugly.
Nothing about it feels real.
A tired and noisy adventure.
The last scene is an insult.
It spoiled a pleasant evening.
She directs without energy or style.
I can find nothing to praise.
A disaster on every level.
The romance is forced and unconvincing.
It is short, but not short enough.
This documentary taught me nothing.
The whole cast overacts.
An assault on the eyes and the ears.
I lost interest after the first minute.
The writing is careless and childish.
It fails to live up to its reputation.
No fun, and less clever than it thinks.
The chase through the city is endless.
People will have forgotten it in a month.
A feeble film about revenge.
I hated it more than I can say.
The old tale has been told much better.
Avoid this one.
It is the low point of the festival.
"""


def film_reviews() -> tuple[Dataset, Dataset]:
    """64 reviews to train on and 96 to test on. Half of each are positive."""
    task = Task(kind="classes", labels=("negative", "positive"))
    training: list[Item] = []
    dev: list[Item] = []
    # The two lists have similar wording line by line, so a line's two reviews stay on one side.
    for line, texts in enumerate(zip(_NEGATIVE.splitlines(), _POSITIVE.splitlines(), strict=True)):
        side = training if line % 5 < 2 else dev
        side += [Item(text, label=label) for text, label in zip(texts, task.labels, strict=True)]
    source = "the course's model-written reviews"
    return Dataset(task, training, source), Dataset(task, dev, source)
