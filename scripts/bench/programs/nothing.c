/* Built as a program that does nothing, and as an empty library. */
int main(void)
{
    return 0;
}
