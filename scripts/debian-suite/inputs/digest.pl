# Turns a mailbox into an HTML digest, with threads, a spam score for each message, and statistics.
use strict;
use warnings;
use Text::Wrap qw(wrap);

my %entity = ('&' => '&amp;', '<' => '&lt;', '>' => '&gt;');
my @rules = ([qr/\$\d{3}\.\d\d/, 2], [qr{https?://\w{1,4}\.}, 3], [qr/\b(\w+) \1\b/i, 1], [qr/(?:st\w*\W+){3}/, 2]);
my (@messages, %replies, %frequency, %pairs, %traffic, %spent);

sub html {
    local $_ = shift;
    s/([&<>])/$entity{$1}/g;
    s{\*(\w+)\*}{<b>$1</b>}g;
    s{\b_([a-z]+)_\b}{<i>$1</i>}g;
    s{(https?://([\w.]+)\S*)}{<a href="$1">\U$2\E</a>}g;
    return $_;
}

sub parse {
    my ($head, $body) = split /\n\n/, shift, 2;
    my %message = map { /^([\w-]+):\s*(.*)/ ? (lc $1, $2) : () } split /\n/, $head;
    ($message{$_}) = $message{$_} =~ /<([^>]+)>/ for qw(from message-id in-reply-to);
    $message{subject} =~ s/^(?:re:\s*)+//i;
    $message{text} = join ' ', grep { !/^>/ } split /\n/, $body;
    return \%message;
}

sub show {
    my ($message, $depth) = @_;
    printf "<h%d>%s (%s, score %d)</h%1\$d>\n", $depth, html($message->{subject}), @$message{qw(from score)};
    print wrap('<p>', '   ', html($message->{text})), "</p>\n";
    show($_, $depth + 1) for sort { $a->{date} cmp $b->{date} } @{ $replies{ $message->{'message-id'} } };
}

sub top {
    my ($title, $counts) = @_;
    my @keys = sort { $counts->{$b} <=> $counts->{$a} or $a cmp $b } keys %$counts;
    print "<h1>$title</h1>\n", map { sprintf "%-40s %8g\n", html($_), $counts->{$_} } splice @keys, 0, 20;
}

$/ = "\n--\n";
while (<>) {
    chomp;
    my $message = parse($_);
    push @{ $replies{ $message->{'in-reply-to'} } }, $message if @messages;
    push @messages, $message;
    $message->{score} += $_->[1] * (() = $message->{text} =~ /$_->[0]/g) for @rules;
    $traffic{"$message->{from} to $1"}++ while $message->{to} =~ /<(\S+@\S+?)>/g;
    $spent{ substr $message->{date}, 0, 7 } += $1 while $message->{text} =~ /\$([\d.]+)/g;
    my @words = map { lc } $message->{text} =~ /[A-Za-z]+/g;
    $frequency{$_}++ for @words;
    $pairs{"@words[$_ - 1, $_]"}++ for 1 .. $#words;
}
show($messages[0], 1);
top(@$_) for [Words => \%frequency], [Phrases => \%pairs], [Traffic => \%traffic], [Spending => \%spent];
